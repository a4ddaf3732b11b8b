#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "base/errors.h"

namespace dfsim::fuzz {

/// Each target defines this. Any way out but a return or an InputError is a finding.
void read(std::string_view text);

/// For readers that take a path. The file is alone in its folder, and goes with the object.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& name)
      : path_(std::filesystem::temp_directory_path() / ("dfsim-fuzz-" + std::to_string(getpid())) / name) {
    std::filesystem::create_directory(path_.parent_path());
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove_all(path_.parent_path(), ignored);
  }

  const std::filesystem::path& holding(std::string_view text) const {
    std::ofstream(path_, std::ios::binary) << text;
    return path_;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace dfsim::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers,readability-identifier-naming): each target is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    dfsim::fuzz::read({reinterpret_cast<const char*>(data), size});
  } catch (const dfsim::InputError&) {
    return 0;
  }
  return 0;
}
