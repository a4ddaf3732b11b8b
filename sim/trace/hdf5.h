#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dfsim::hdf5 {

/// A column of a table whose rows are plain structs.
struct Column {
  enum class Type : std::uint8_t { int32, int64, real, text, choice };
  std::string name;
  Type type;
  std::size_t offset;
  std::size_t text_size = 0;
  std::vector<std::string> choices;  ///< The names of a one-byte enum's values.

  std::size_t size() const;
};

/// An HDF5 file, with the few things that dfsim stores in one. All of them are written with checksums.
/// Failures are RunErrors when writing, and InputErrors when reading.
class File {
 public:
  /// Creates a file that says what it is: its `format` is "dfsim <kind>". `name` is what errors call the
  /// file.
  /// Equal contents give equal bytes.
  File(const std::filesystem::path& path, std::string name, const std::string& kind, std::int64_t version);
  explicit File(const std::filesystem::path& path);
  static bool is_hdf5(const std::filesystem::path& path);

  File(File&&) noexcept;
  ~File();
  /// Closes the file, and reports what that could not write.
  void close();

  /// The kind of a file that dfsim wrote, such as "trace". It is empty for any other file.
  std::string kind() const;
  std::optional<std::int64_t> version() const;
  /// Checks all checksums, also those of what the caller will not read.
  void verify() const;

  void write_text(const std::string& name, const std::string& text);
  std::optional<std::string> read_text(const std::string& name) const;

  /// Appends to a chunked, compressed table. Every call for one table gives the same columns. Rows reach the
  /// file when they fill a chunk, or at `close`.
  void append(const std::string& table, const std::vector<Column>& columns, std::size_t row_size,
              const void* rows, std::size_t count);
  // KEEP
  bool has(const std::string& name) const;
  std::size_t rows(const std::string& table) const;
  /// A table's columns of numbers and text, laid out one after the other. Integers are `int64`.
  std::vector<Column> columns(const std::string& table) const;
  /// Hands `visit` the given columns of a table, a slice of rows at a time.
  void read(const std::string& table, const std::vector<Column>& columns, std::size_t row_size,
            const std::function<void(const void* rows, std::size_t count)>& visit) const;

  const std::string& name() const;
  /// Throws the InputError for a file whose contents make no sense.
  [[noreturn]] void reject(const std::string& problem) const;

 private:
  struct Impl;

  std::unique_ptr<Impl> impl_;
};

/// Text as a column holds it, without the zeros that fill the column.
std::string text_of(const void* cell, std::size_t size);

/// Throws an InputError that names the file if it is damaged, foreign, of another kind or of a newer format.
File open_stored(const std::filesystem::path& path, const std::string& kind, std::int64_t newest_version);

}  // namespace dfsim::hdf5
