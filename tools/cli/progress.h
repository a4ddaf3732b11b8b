#pragma once

#include <chrono>
#include <string_view>

namespace dfsim::cli {

/// While it lives, and once that is a second, tells on standard error how a command is doing: on a terminal
/// in one line that is redrawn, and in a log every ten seconds. A timer drives it, so no part of a command is
/// silent. There can be only one at a time, and it has to end before anything else is printed.
class Progress {
 public:
  /// A study is expected to take a while, so a log first hears of it after ten seconds.
  enum class Of : bool { run, study };

  Progress(Of job, std::string_view first_state);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  static void note(std::string_view state);
  /// Notes a bar and the time left, at the pace since the first call.
  void count(std::size_t finished, std::size_t total, std::string_view noun);

 private:
  std::chrono::steady_clock::time_point start_;
  std::size_t finished_at_start_ = 0;
  bool counts_ = false;
};

}  // namespace dfsim::cli
