#include "tools/cli/run_progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "scenarios/studies/workers.h"

namespace dfsim::cli {

void RunProgress::show(const std::string& state) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (now < due_) return;
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  due_ = now + (on_terminal ? 100ms : 10s);
  shown_ = true;
  const std::string text = fmt::format("{} s: {}", (now - start_) / 1s, state);
  if (on_terminal) return show_progress(text);
  fmt::print(stderr, "{}\n", text);
}

void RunProgress::clear() {
  if (std::exchange(shown_, false)) show_progress("");
}

}  // namespace dfsim::cli
