#include "tools/cli/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <tuple>

#include "base/files.h"

namespace dfsim::cli {
namespace {

std::atomic<const char*> last_words = "";
std::atomic<pid_t> speaker = 0;

void end_by_signal(int signal) {
  discard_unfinished_outputs();
  if (signal == SIGINT && getpid() == speaker)
    std::ignore = write(STDERR_FILENO, last_words, std::strlen(last_words));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void handle_signals() {
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) std::signal(signal, end_by_signal);
  }
  // A file that outgrows its quota then fails like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

void say_on_interrupt(const char* text) {
  last_words = text;
  speaker = getpid();
}

}  // namespace dfsim::cli
