#include "studies/workers.h"

#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <set>
#include <utility>

#include "base/errors.h"

namespace dfsim {
namespace {

constexpr std::size_t most_workers = 1024;
constexpr std::size_t no_task = -1;

/// What all processes see.
struct Board {
  std::atomic<std::size_t> next;
  std::array<std::atomic<std::size_t>, most_workers> running;
};

/// It precedes each text on a worker's socket.
struct Header {
  std::size_t index;
  std::size_t size;
};

bool read_whole(int socket, void* into, std::size_t size) {
  // A signal, such as a timer's, cuts a long wait short.
  for (std::size_t have = 0; have < size;) {
    const ssize_t more = recv(socket, static_cast<char*>(into) + have, size - have, MSG_WAITALL);
    if (more <= 0) return false;
    have += more;
  }
  return true;
}

class Pool {
 public:
  Pool(std::size_t count, std::size_t workers, const WorkerTask& task)
      : count_(count), task_(task), processes_(workers, -1), sockets_(workers, {.fd = -1, .events = POLLIN}) {
    void* shared = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw RunError("cannot share memory with worker processes");
    board_ = new (shared) Board{workers};
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    for (std::size_t worker = 0; worker < processes_.size(); ++worker) stop(worker);
    munmap(board_, sizeof(Board));
  }

  template <class Receive>
  void run(const Receive& receive) {
    for (std::size_t worker = 0; worker < processes_.size(); ++worker) start(worker, worker);
    std::vector<bool> answered(count_);
    std::set<std::size_t> retried;
    while (std::ranges::any_of(processes_, [](pid_t process) { return process > 0; })) {
      if (poll(sockets_.data(), sockets_.size(), -1) <= 0) continue;
      for (std::size_t worker = 0; worker < sockets_.size(); ++worker) {
        if (sockets_[worker].revents == 0) continue;
        Header header{};
        const bool announced = read_whole(sockets_[worker].fd, &header, sizeof header);
        std::string text(announced ? header.size : 0, '\0');
        if (announced && read_whole(sockets_[worker].fd, text.data(), text.size())) {
          answered[header.index] = true;
          receive(header.index, std::move(text));
          continue;
        }
        stop(worker);
        const std::size_t lost = board_->running.at(worker);
        if (lost == no_task) continue;
        const bool again = !answered[lost] && retried.insert(lost).second;
        if (!again && !answered[lost]) {
          answered[lost] = true;
          receive(lost, std::nullopt);
        }
        start(worker, again ? lost : board_->next++);
      }
    }
    if (std::ranges::count(answered, false) > 0) throw RunError("a worker process was killed");
  }

 private:
  void start(std::size_t worker, std::size_t first) {
    if (first >= count_) return;
    board_->running.at(worker) = first;
    std::array<int, 2> ends{};
    const pid_t parent = getpid();
    // Or the worker would print again what waits in the buffer.
    std::fflush(stdout);
    processes_[worker] = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? fork() : -1;
    if (processes_[worker] < 0) throw RunError("cannot start a worker process; try fewer with -j");
    if (processes_[worker] == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      // The parent's exit handlers and buffers are not the worker's to run.
      _exit(getppid() == parent && work(worker, ends[1], first) ? 0 : 1);
    }
    close(ends[1]);
    sockets_[worker].fd = ends[0];
  }

  bool work(std::size_t worker, int socket, std::size_t first) const {
    try {
      for (std::size_t index = first; index < count_; index = board_->next++) {
        board_->running.at(worker) = index;
        std::string text = task_(index);
        const Header header{index, text.size()};
        text.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
        if (write(socket, text.data(), text.size()) != std::ssize(text)) return false;
      }
    } catch (const std::exception& error) {
      fmt::print(stderr, "dfsim: {}\n", error.what());
      return false;
    }
    board_->running.at(worker) = no_task;
    return true;
  }

  void stop(std::size_t worker) {
    if (processes_[worker] <= 0) return;
    kill(processes_[worker], SIGKILL);
    waitpid(std::exchange(processes_[worker], -1), nullptr, 0);
    close(std::exchange(sockets_[worker].fd, -1));
  }

  std::size_t count_;
  const WorkerTask& task_;
  Board* board_;
  std::vector<pid_t> processes_;
  std::vector<pollfd> sockets_;
};

}  // namespace

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void stream_from_workers(std::size_t count, int workers, const WorkerTask& task,
                         const std::function<void(std::size_t, std::optional<std::string>)>& receive,
                         const RunCounter& progress) {
  std::size_t finished = 0;
  if (progress && count > 0) progress(finished, count);
  Pool(count, std::min({count, static_cast<std::size_t>(std::max(workers, 1)), most_workers}), task)
      .run([&](std::size_t index, std::optional<std::string> text) {
        receive(index, std::move(text));
        if (progress) progress(++finished, count);
      });
}

std::vector<std::string> map_in_workers(std::size_t count, int workers, const WorkerTask& task) {
  std::vector<std::string> texts(count);
  if (workers <= 1 || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) texts[index] = task(index);
    return texts;
  }
  stream_from_workers(count, workers, task, [&](std::size_t index, std::optional<std::string> text) {
    if (!text) throw RunError("a worker process failed");
    texts[index] = std::move(*text);
  });
  return texts;
}

}  // namespace dfsim
