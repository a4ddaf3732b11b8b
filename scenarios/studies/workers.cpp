#include "scenarios/studies/workers.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <memory>

#include "base/errors.h"

namespace dfsim {
namespace {

using Counter = std::atomic<std::size_t>;

struct Worker {
  pid_t process;
  std::unique_ptr<FILE, int (*)(FILE*)> answers;  ///< Pairs of a Header and its text.
};

struct Header {
  std::size_t index;
  std::size_t size;
};

[[noreturn]] void work(Counter& next, std::size_t count, FILE* answers,
                       const std::function<std::string(std::size_t)>& task) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  bool written = true;
  try {
    for (std::size_t index = next++; index < count && written; index = next++) {
      const std::string text = task(index);
      const Header header{index, text.size()};
      written = std::fwrite(&header, sizeof header, 1, answers) == 1 &&
                std::fwrite(text.data(), 1, text.size(), answers) == text.size();
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "dfsim: {}\n", error.what());
    written = false;
  }
  // The parent's exit handlers and buffers are not the worker's to run.
  _exit(written && std::fflush(answers) == 0 ? 0 : 1);
}

}  // namespace

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::vector<std::string> map_in_workers(std::size_t count, int workers,
                                        const std::function<std::string(std::size_t)>& task) {
  std::vector<std::string> texts(count);
  if (workers <= 1 || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) texts[index] = task(index);
    return texts;
  }
  void* shared = mmap(nullptr, sizeof(Counter), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw RunError("cannot share memory with worker processes");
  const std::shared_ptr<Counter> next(new (shared) Counter(0),
                                      [](Counter* counter) { munmap(counter, sizeof(Counter)); });

  std::vector<Worker> started;
  while (started.size() < std::min<std::size_t>(workers, count)) {
    Worker worker{-1, {fdopen(memfd_create("dfsim answers", 0), "w+"), std::fclose}};
    if (worker.answers) worker.process = fork();
    if (worker.process == 0) work(*next, count, worker.answers.get(), task);
    if (worker.process < 0) break;
    started.push_back(std::move(worker));
  }
  bool complete = !started.empty();
  for (const Worker& worker : started) {
    int status = 0;
    complete = waitpid(worker.process, &status, 0) == worker.process && status == 0 && complete;
    std::rewind(worker.answers.get());
    for (Header header{}; complete && std::fread(&header, sizeof header, 1, worker.answers.get()) == 1;) {
      texts[header.index].resize(header.size);
      complete = std::fread(texts[header.index].data(), 1, header.size, worker.answers.get()) == header.size;
    }
  }
  if (!complete) throw RunError("a worker process failed");
  return texts;
}

void show_progress(const std::string& text) {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\x1b[K{}", text);
}

}  // namespace dfsim
