#pragma once

#include <cstdint>
#include <filesystem>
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
  std::vector<std::string> choices;  ///< Of a one-byte enum, by value.
};

/// An HDF5 file, with the few things that dfsim stores in one. Failures are RunErrors when writing, and
/// InputErrors when reading.
class File {
 public:
  /// `name` is what errors call the file. Equal contents give equal bytes.
  static File create(const std::filesystem::path& path, std::string name);
  static File open(const std::filesystem::path& path);
  static bool is_hdf5(const std::filesystem::path& path);

  File(File&&) noexcept;
  ~File();
  /// Closes the file, and reports what that could not write.
  void close();

  void set_attribute(const std::string& name, const std::string& value);
  void set_attribute(const std::string& name, std::int64_t value);
  std::optional<std::string> text_attribute(const std::string& name) const;
  std::optional<std::int64_t> integer_attribute(const std::string& name) const;

  void write_text(const std::string& name, const std::string& text);
  std::optional<std::string> read_text(const std::string& name) const;

  /// Appends to a chunked, compressed table, which the first call creates.
  void append(const std::string& table, const std::vector<Column>& columns, std::size_t row_size,
              const void* rows, std::size_t count);
  template <class Row>
  void append(const std::string& table, const std::vector<Column>& columns, const std::vector<Row>& rows) {
    append(table, columns, sizeof(Row), rows.data(), rows.size());
  }

 private:
  struct Impl;
  explicit File(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace dfsim::hdf5
