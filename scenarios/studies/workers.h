#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace dfsim {

/// The cores that this process may use.
int available_cores();

using WorkerTask = std::function<std::string(std::size_t index)>;

/// Runs `task(0)` to `task(count - 1)` on `workers` processes, since SimGrid has one engine a process, and
/// hands each text to `receive` as it comes. A task whose worker dies is tried once more, and then has no
/// text.
void stream_from_workers(
    std::size_t count, int workers, const WorkerTask& task,
    const std::function<void(std::size_t index, std::optional<std::string> text)>& receive);

/// The same, with the texts in order. Throws a RunError if one is missing. One worker is this process itself.
std::vector<std::string> map_in_workers(std::size_t count, int workers, const WorkerTask& task);

/// Shows on standard error how far a long job is, if that is a terminal. An empty text clears the line.
void show_progress(const std::string& text);

/// A bar with the time left: on a terminal, redrawn in place; in a log, a line now and then.
class ProgressBar {
 public:
  /// `done` of the `total` were finished before.
  ProgressBar(std::string noun, std::size_t total, std::size_t done = 0);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { show_progress(""); }

  void advance();

 private:
  using Clock = std::chrono::steady_clock;

  std::string noun_;
  std::size_t total_;
  std::size_t done_before_;
  std::size_t done_;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

}  // namespace dfsim
