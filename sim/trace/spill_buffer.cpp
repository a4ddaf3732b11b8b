#include "sim/trace/spill_buffer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/errors.h"

namespace dfsim {
namespace {

[[noreturn]] void fail() {
  const std::string reason = errno_text();
  throw RunError(fmt::format("cannot keep the rows of a long trace in {}: {}. TMPDIR names another folder",
                             std::filesystem::temp_directory_path().string(), reason));
}

}  // namespace

std::shared_ptr<SpillFile> SpillFile::shared() {
  static std::weak_ptr<SpillFile> current;
  std::shared_ptr<SpillFile> file = current.lock();
  if (!file) current = file = std::make_shared<SpillFile>();
  return file;
}

SpillFile::SpillFile() {
  std::string name = std::filesystem::temp_directory_path() / "dfsim-XXXXXX";
  descriptor_ = mkstemp(name.data());
  if (descriptor_ < 0) fail();
  unlink(name.c_str());
}

SpillFile::~SpillFile() {
  close(descriptor_);
}

std::size_t SpillFile::append(std::span<const std::byte> bytes) {
  const std::size_t offset = size_;
  while (size_ < offset + bytes.size()) {
    const ssize_t written = write(descriptor_, &bytes[size_ - offset], offset + bytes.size() - size_);
    if (written < 0) fail();
    size_ += written;
  }
  return offset;
}

void SpillFile::read(std::size_t offset, std::span<std::byte> bytes) const {
  if (pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)) != std::ssize(bytes)) fail();
}

}  // namespace dfsim
