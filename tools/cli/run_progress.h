#pragma once

#include <string_view>

namespace dfsim::cli {

/// While it lives, and once that is a second, tells on standard error how a run is doing: on a terminal in
/// one line that is redrawn, and in a log every ten seconds. A timer drives it, so no part of a run is
/// silent. There can be only one at a time, and it has to end before anything else is printed.
class RunProgress {
 public:
  explicit RunProgress(std::string_view first_state);
  RunProgress(const RunProgress&) = delete;
  RunProgress& operator=(const RunProgress&) = delete;
  ~RunProgress();

  static void note(std::string_view state);
};

}  // namespace dfsim::cli
