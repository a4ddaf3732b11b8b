#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <set>
#include <string>
#include <string_view>

namespace dfsim {

/// A whole input file, as plain_text. Throws an InputError if it cannot be read or is larger than
/// `max_bytes`. Under an InputSnapshot, only the first call reads it.
std::string read_file(const std::filesystem::path& file, std::size_t max_bytes);
/// What is at an input's path, or under an InputSnapshot what was there at first.
std::filesystem::file_type input_type(const std::filesystem::path& file);

/// An output written under a temporary name and renamed when complete, so that a failure or a kill
/// never damages what the path held before.
class OutputFile {
 public:
  /// Throws an InputError if `target` cannot be written, or is a file that read_file has read.
  explicit OutputFile(const std::filesystem::path& target);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::filesystem::path& target() const { return target_; }
  const std::filesystem::path& temporary() const { return temporary_; }
  void write(std::string_view text) const;
  /// The same for a text that is too long to hold.
  void stream(const std::function<void(std::ostream&)>& print) const;
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

/// Removes the temporary files of this process's outputs. A signal's handler may call it.
void discard_unfinished_outputs();

/// Marks a file that a library reads by itself as an input, which no OutputFile may replace.
void note_input(const std::filesystem::path& file);
/// The regular files that read_file has given to this process since the last call.
std::set<std::filesystem::path> take_files_read();

}  // namespace dfsim
