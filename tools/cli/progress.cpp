#include "tools/cli/progress.h"

#include <fmt/format.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <utility>

#include "base/text.h"

namespace dfsim::cli {
namespace {

/// What the timer's handler shares with the run. A thread would do too, but workers are forked.
struct Display {
  std::array<char, 80> state{};
  std::atomic<std::size_t> length = 0;
  std::atomic<int> seconds = 0;
  bool on_terminal = false;
  int second_of_ten = 0;  ///< At which a log gets its line.
};

Display& display() {
  static Display shared;
  return shared;
}

constexpr const char* erase_line = "\r\x1b[K";

/// Allocates nothing and takes no lock, as a signal's handler must not.
void on_each_second(int /*signal*/) {
  Display& now = display();
  const int seconds = ++now.seconds;
  if (!now.on_terminal && seconds % 10 != now.second_of_ten) return;
  std::array<char, 100> line{};
  const char* end =
      fmt::format_to_n(line.data(), line.size(), "{}{} s: {}{}", now.on_terminal ? erase_line : "", seconds,
                       std::string_view(now.state.data(), now.length), now.on_terminal ? "" : "\n")
          .out;
  const int interrupted_error = errno;
  if (write(STDERR_FILENO, line.data(), end - line.data()) < 0) errno = interrupted_error;
}

void set_timer(time_t seconds) {
  const itimerval timer{.it_interval = {.tv_sec = seconds}, .it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace

Progress::Progress(Of job, std::string_view first_state) {
  display().second_of_ten = job == Of::run ? 1 : 0;
  display().seconds = 0;
  display().on_terminal = isatty(STDERR_FILENO) != 0;
  note(first_state);
  struct sigaction action{};
  action.sa_handler = on_each_second;
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  set_timer(1);
}

Progress::~Progress() {
  set_timer(0);
  if (display().on_terminal && display().seconds > 0) std::fputs(erase_line, stderr);
}

void Progress::note(std::string_view state) {
  display().length = 0;
  display().length = state.copy(display().state.data(), display().state.size());
}

void Progress::count(std::size_t finished, std::size_t total, std::string_view noun) {
  constexpr std::size_t width = 20;
  const auto now = std::chrono::steady_clock::now();
  if (!std::exchange(counts_, true)) {
    start_ = now;
    finished_at_start_ = finished;
  }
  std::string state = fmt::format("[{:{}}] {} of {}", std::string(width * finished / total, '#'), width,
                                  with_commas(finished), counted(static_cast<Count>(total), noun));
  if (finished > finished_at_start_) {
    const double each =
        std::chrono::duration<double>(now - start_).count() / real(finished - finished_at_start_);
    const Count left = std::llround(each * real(total - finished));
    state += fmt::format(", {}:{:02}:{:02} left", left / 3600, left / 60 % 60, left % 60);
  }
  note(state);
}

}  // namespace dfsim::cli
