#include "mapping/program/spool.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <utility>

#include "base/errors.h"

namespace dfsim {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
using Words = std::array<std::uint64_t, 8>;

[[noreturn]] void fail() {
  const std::string reason = std::strerror(errno);
  throw RunError(fmt::format("cannot keep the rows of a long trace in {}: {}. TMPDIR names another folder",
                             std::filesystem::temp_directory_path().string(), reason));
}

}  // namespace

std::shared_ptr<SpoolFile> SpoolFile::shared() {
  static std::weak_ptr<SpoolFile> current;
  std::shared_ptr<SpoolFile> file = current.lock();
  if (!file) current = file = std::make_shared<SpoolFile>();
  return file;
}

SpoolFile::SpoolFile() {
  std::string name = std::filesystem::temp_directory_path() / "dfsim-XXXXXX";
  descriptor_ = mkstemp(name.data());
  if (descriptor_ < 0) fail();
  unlink(name.c_str());
}

SpoolFile::~SpoolFile() {
  close(descriptor_);
}

/// A row becomes a byte with a bit for each word that changed, and those changes as variable-length integers.
SpoolFile::Extent SpoolFile::append(std::span<const std::byte> rows, std::size_t row_bytes) {
  packed_.resize(std::max(packed_.size(), 2 * rows.size()));
  std::uint8_t* out = packed_.data();
  Words before{};
  for (std::size_t row = 0; row < rows.size(); row += row_bytes) {
    std::uint8_t* changes = out++;
    unsigned changed = 0;
    for (std::size_t word = 0; word < row_bytes / word_bytes; ++word) {
      std::uint64_t value = 0;
      std::memcpy(&value, &rows[row + word * word_bytes], word_bytes);
      const std::uint64_t change = value - std::exchange(before[word], value);
      if (change == 0) continue;
      changed |= 1U << word;
      std::uint64_t rest = change << 1U ^ (0 - (change >> 63U));
      for (; rest >= 128; rest >>= 7U) *out++ = rest | 128U;
      *out++ = rest;
    }
    *changes = changed;
  }
  const Extent extent{size_, static_cast<std::size_t>(out - packed_.data())};
  while (size_ < extent.offset + extent.bytes) {
    const std::size_t done = size_ - extent.offset;
    const ssize_t written = write(descriptor_, &packed_[done], extent.bytes - done);
    if (written < 0) fail();
    size_ += written;
  }
  return extent;
}

void SpoolFile::read(Extent extent, std::span<std::byte> rows, std::size_t row_bytes) {
  if (pread(descriptor_, packed_.data(), extent.bytes, static_cast<off_t>(extent.offset)) !=
      static_cast<ssize_t>(extent.bytes)) {
    fail();
  }
  const std::uint8_t* in = packed_.data();
  Words words{};
  for (std::size_t row = 0; row < rows.size(); row += row_bytes) {
    for (unsigned changed = *in++; changed != 0; changed &= changed - 1) {
      std::uint64_t coded = *in & 127U;
      for (unsigned shift = 7; *in++ >= 128; shift += 7) coded |= std::uint64_t{*in & 127U} << shift;
      words[std::countr_zero(changed)] += coded >> 1U ^ (0 - (coded & 1U));
    }
    for (std::size_t word = 0; word < row_bytes / word_bytes; ++word)
      std::memcpy(&rows[row + word * word_bytes], &words[word], word_bytes);
  }
}

}  // namespace dfsim
