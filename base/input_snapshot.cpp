#include "base/input_snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <map>
#include <optional>

#include "base/errors.h"

namespace dfsim {
namespace {

void require_sharing(bool succeeded) {
  if (!succeeded) throw RunError("cannot share the inputs among processes: " + errno_text());
}

/// A lock of this kind ends with its process, so a worker that is killed blocks no other.
class FileLock {
 public:
  explicit FileLock(int file) : file_(file) {
    while (!set(F_WRLCK)) require_sharing(errno == EINTR);
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { set(F_UNLCK); }

 private:
  bool set(short type) const {
    struct flock whole{};
    whole.l_type = type;
    return fcntl(file_, F_SETLKW, &whole) == 0;
  }

  int file_;
};

/// Workers inherit what their parent has found, and tell each other of the rest in a log in memory.
class SharedAnswers {
 public:
  SharedAnswers() { require_sharing(log_ >= 0); }
  SharedAnswers(const SharedAnswers&) = delete;
  SharedAnswers& operator=(const SharedAnswers&) = delete;
  ~SharedAnswers() { close(log_); }

  const std::string& get(const std::string& question, const std::function<std::string()>& look) {
    if (!known_.contains(question)) {
      const FileLock lock(log_);
      catch_up();
      if (!known_.contains(question)) add(question, look());
    }
    return known_.at(question);
  }

 private:
  /// The lengths of the question and the answer that follow in the log.
  using Lengths = std::array<std::size_t, 2>;

  void catch_up() {
    for (Lengths lengths{}; pread(log_, lengths.data(), sizeof lengths, end_) == sizeof lengths;) {
      std::string record(sizeof lengths + lengths[0] + lengths[1], '\0');
      if (pread(log_, record.data(), record.size(), end_) != std::ssize(record)) break;
      known_.try_emplace(record.substr(sizeof lengths, lengths[0]), record, sizeof lengths + lengths[0]);
      end_ += std::ssize(record);
    }
  }

  void add(std::string question, std::string answer) {
    if (getpid() != parent_) {
      Lengths lengths{question.size(), answer.size()};
      const std::array<iovec, 3> parts{
          {{lengths.data(), sizeof lengths}, {question.data(), lengths[0]}, {answer.data(), lengths[1]}}};
      const auto size = static_cast<ssize_t>(sizeof lengths + lengths[0] + lengths[1]);
      // A worker that was killed may have left half a record.
      require_sharing(ftruncate(log_, end_) == 0 && pwritev(log_, parts.data(), parts.size(), end_) == size);
      end_ += size;
    }
    known_.emplace(std::move(question), std::move(answer));
  }

  std::map<std::string, std::string> known_;
  pid_t parent_ = getpid();
  int log_ = memfd_create("dfsim-snapshot", MFD_CLOEXEC);
  off_t end_ = 0;  ///< How far this process has read the log.
};

std::optional<SharedAnswers> shared_answers;

}  // namespace

InputSnapshot::InputSnapshot() {
  shared_answers.emplace();
}

InputSnapshot::~InputSnapshot() {
  shared_answers.reset();
}

std::string InputSnapshot::first_answer(const std::string& question,
                                        const std::function<std::string()>& look) {
  return shared_answers ? shared_answers->get(question, look) : look();
}

}  // namespace dfsim
