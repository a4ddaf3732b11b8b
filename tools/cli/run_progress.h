#pragma once

#include <chrono>
#include <string>

namespace dfsim::cli {

/// Tells on standard error how a run is doing once it has lasted a second: on a terminal in one line that is
/// redrawn, and in a log every ten seconds.
class RunProgress {
 public:
  RunProgress() = default;
  RunProgress(const RunProgress&) = delete;
  RunProgress& operator=(const RunProgress&) = delete;
  ~RunProgress() { clear(); }

  void show(const std::string& state);
  /// Call before printing anything else.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  Clock::time_point due_ = start_ + std::chrono::seconds(1);
  bool shown_ = false;
};

}  // namespace dfsim::cli
