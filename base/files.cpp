#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <utility>

#include "base/encoding.h"
#include "base/errors.h"
#include "base/input_snapshot.h"
#include "base/text.h"

namespace dfsim {
namespace fs = std::filesystem;
namespace {

std::set<fs::path>& inputs() {
  static std::set<fs::path> files;
  return files;
}

/// The names of all inputs, each ended by a NUL. Forked workers append to it too, since a file that one row
/// or one point names is read by a worker alone.
const int shared_inputs = [] {
  const int descriptor = memfd_create("dfsim-inputs", MFD_CLOEXEC);
  fcntl(descriptor, F_SETFL, O_APPEND);
  return descriptor;
}();

void reject_if_input(const fs::path& target) {
  std::string names(std::max<off_t>(lseek(shared_inputs, 0, SEEK_END), 0), '\0');
  if (pread(shared_inputs, names.data(), names.size(), 0) < 0)
    throw RunError("cannot list the inputs: " + errno_text());
  const auto is_target = [&](const fs::path& input) {
    std::error_code ignored;
    return fs::equivalent(input, target, ignored);
  };
  if (std::ranges::any_of(inputs(), is_target) || std::ranges::any_of(split(names, '\0'), is_target))
    throw InputError(fmt::format("{} is an input of this command; choose another output", target.string()));
}

/// The temporary files that exist, for a signal's handler. A forked worker inherits the list but owns none.
struct Unfinished {
  std::atomic<const char*> path = nullptr;
  std::atomic<pid_t> owner = 0;
};
std::array<Unfinished, 16> unfinished;

void replace_unfinished(const char* old, const char* path) {
  for (Unfinished& file : unfinished) {
    const char* expected = old;
    if (!file.path.compare_exchange_strong(expected, path)) continue;
    file.owner = getpid();
    return;
  }
}

std::set<fs::path> recently_read;

InputError too_large(const fs::path& file, std::size_t max_bytes) {
  return InputError{fmt::format("{}: larger than the limit of {} B", file.string(), with_commas(max_bytes))};
}

std::string read_bytes(const fs::path& file, std::size_t max_bytes) {
  // A pipe has no size, so that is checked while reading too.
  std::error_code ignored;
  const std::size_t size = fs::is_regular_file(file, ignored) ? fs::file_size(file, ignored) : 0;
  std::ifstream in(file, std::ios::binary);
  std::string text;
  if (size <= max_bytes) text.reserve(size + 1);
  std::string chunk(1 << 16, '\0');
  while (in && std::max(size, text.size()) <= max_bytes) {
    in.read(chunk.data(), std::ssize(chunk));
    text.append(chunk, 0, in.gcount());
  }
  if (std::max(size, text.size()) > max_bytes) throw too_large(file, max_bytes);
  if (!in.eof()) throw InputError(fmt::format("cannot read {}: {}", file.string(), errno_text()));
  return text;
}

/// One name for all the ways to spell a file's.
std::string identity_of(const fs::path& file) {
  std::error_code failed;
  const std::string spelt = fs::absolute(file, failed).string();
  return InputSnapshot::first_answer("identity of " + spelt, [&] {
    const fs::path resolved = fs::weakly_canonical(spelt, failed);
    return failed ? spelt : resolved.string();
  });
}

}  // namespace

void note_input(const fs::path& file) {
  if (!inputs().insert(file).second) return;
  // Should it fail, this process still knows its own.
  [[maybe_unused]] const auto written = ::write(shared_inputs, file.c_str(), file.native().size() + 1);
}

std::set<fs::path> take_files_read() {
  return std::exchange(recently_read, {});
}

void discard_unfinished_outputs() {
  for (const Unfinished& file : unfinished) {
    if (const char* path = file.path; path != nullptr && file.owner == getpid()) unlink(path);
  }
}

fs::file_type input_type(const fs::path& file) {
  return static_cast<fs::file_type>(
      std::stoi(InputSnapshot::first_answer("type of " + identity_of(file), [&] {
        std::error_code failed;
        const fs::file_type type = fs::status(file, failed).type();
        return std::to_string(static_cast<int>(failed ? fs::file_type::not_found : type));
      })));
}

std::string read_file(const fs::path& file, std::size_t max_bytes) {
  const bool is_regular = input_type(file) == fs::file_type::regular;
  // A failure is kept too, or a file that appears later would split a study in two. The last byte tells.
  std::string text = InputSnapshot::first_answer("bytes of " + identity_of(file), [&] {
    try {
      return read_bytes(file, max_bytes) + '+';
    } catch (const InputError& error) {
      return std::string(error.what()) + '-';
    }
  });
  const bool was_read = text.back() == '+';
  text.pop_back();
  if (!was_read) throw InputError(text);
  if (text.size() > max_bytes) throw too_large(file, max_bytes);
  note_input(file);
  if (is_regular) recently_read.insert(file);
  return plain_text(std::move(text), file.string());
}

OutputFile::OutputFile(const fs::path& target) {
  if (target.empty()) throw InputError("the name of an output is empty");
  reject_if_input(target);
  std::error_code ignored;
  const bool exists = fs::exists(target, ignored);
  if (exists && !fs::is_regular_file(target, ignored)) {
    throw InputError(fmt::format("cannot write {}: it is not a regular file", target.string()));
  }
  // Following a symbolic link keeps the link, and replaces the file behind it.
  target_ = exists ? fs::canonical(target) : target;
  temporary_ = fmt::format("{}.{}.tmp", target_.string(), getpid());
  // What a killed process left under that name goes first, lest it be a link to another file.
  fs::remove(temporary_, ignored);
  const bool may_replace = !exists || access(target_.c_str(), W_OK) == 0;
  const int descriptor = may_replace ? open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666) : -1;
  if (descriptor < 0) throw InputError(fmt::format("cannot write {}: {}", target.string(), errno_text()));
  close(descriptor);
  replace_unfinished(nullptr, temporary_.c_str());
  if (exists) fs::permissions(temporary_, fs::status(target_, ignored).permissions(), ignored);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
  replace_unfinished(temporary_.c_str(), nullptr);
}

void OutputFile::write(std::string_view text) const {
  stream([&](std::ostream& out) { out << text; });
}

void OutputFile::stream(const std::function<void(std::ostream&)>& print) const {
  std::ofstream out(temporary_, std::ios::binary);
  print(out);
  out.close();
  if (!out) throw RunError(fmt::format("cannot write {}: {}", target_.string(), errno_text()));
}

void OutputFile::commit() {
  // Some inputs are read only after the output has been tried.
  reject_if_input(target_);
  const int descriptor = open(temporary_.c_str(), O_RDONLY);
  const bool stored = descriptor >= 0 && fsync(descriptor) == 0;
  if (descriptor >= 0) close(descriptor);
  if (!stored || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    throw RunError(fmt::format("cannot write {}: {}", target_.string(), errno_text()));
  }
}

}  // namespace dfsim
