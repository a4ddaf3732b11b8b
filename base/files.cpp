#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <set>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
namespace fs = std::filesystem;
namespace {

std::set<fs::path>& inputs() {
  static std::set<fs::path> files;
  return files;
}

std::string last_error() {
  return std::generic_category().message(errno);
}

}  // namespace

void note_input(const fs::path& file) {
  inputs().insert(file);
}

const std::set<fs::path>& input_files() {
  return inputs();
}

std::string read_file(const fs::path& file, std::size_t max_bytes) {
  std::ifstream in(file, std::ios::binary);
  std::string text;
  std::string chunk(1 << 16, '\0');
  while (in && text.size() <= max_bytes) {
    in.read(chunk.data(), std::ssize(chunk));
    text.append(chunk, 0, in.gcount());
  }
  if (text.size() > max_bytes) {
    throw InputError(fmt::format("{}: larger than the limit of {} B", file.string(), with_commas(max_bytes)));
  }
  if (!in.eof()) throw InputError(fmt::format("cannot read {}: {}", file.string(), last_error()));
  note_input(file);
  return text;
}

OutputFile::OutputFile(const fs::path& target) {
  std::error_code ignored;
  for (const fs::path& input : inputs()) {
    if (fs::equivalent(input, target, ignored)) {
      throw InputError(fmt::format("{} is an input of this command; choose another output", target.string()));
    }
  }
  const bool exists = fs::exists(target, ignored);
  if (exists && !fs::is_regular_file(target, ignored)) {
    throw InputError(fmt::format("cannot write {}: it is not a regular file", target.string()));
  }
  // Following a symbolic link keeps the link, and replaces the file behind it.
  target_ = exists ? fs::canonical(target) : target;
  temporary_ = fmt::format("{}.{}.tmp", target_.string(), getpid());
  if ((exists && access(target_.c_str(), W_OK) != 0) || !std::ofstream(temporary_)) {
    throw InputError(fmt::format("cannot write {}: {}", target.string(), last_error()));
  }
  if (exists) fs::permissions(temporary_, fs::status(target_).permissions(), ignored);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void OutputFile::write(std::string_view text) const {
  std::ofstream out(temporary_, std::ios::binary);
  out << text;
  out.close();
  if (!out) throw RunError(fmt::format("cannot write {}: {}", target_.string(), last_error()));
}

void OutputFile::commit() {
  const int descriptor = open(temporary_.c_str(), O_RDONLY);
  const bool stored = descriptor >= 0 && fsync(descriptor) == 0;
  if (descriptor >= 0) close(descriptor);
  if (!stored || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    throw RunError(fmt::format("cannot write {}: {}", target_.string(), last_error()));
  }
}

}  // namespace dfsim
