#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/files.h"
#include "base/names.h"
#include "sim/trace/hdf5.h"

namespace dfsim {

constexpr std::int64_t study_format = 1;

enum class Study : std::uint8_t { sweep, bench, validation };
constexpr auto names(Study /*tag*/) {
  return name_list("sweep", "bench", "validation");
}

/// Absent, a number or a text.
using Cell = std::variant<std::monostate, double, std::string>;
using Row = std::vector<Cell>;

struct StudyColumn {
  std::string name;
  std::size_t width = 0;  ///< The bytes of its longest text; zero for a column of numbers.
};

/// Writes a study's table as HDF5, a row at a time. docs/studies.md gives the layout.
class StudyWriter {
 public:
  /// `about` is a JSON object: what a reader needs beside the rows.
  StudyWriter(const OutputFile& output, Study study, const std::string& about,
              const std::vector<StudyColumn>& columns);

  /// A number in a column of texts is stored as its digits.
  void add(const Row& row);
  /// The caller then commits the output.
  void finish();

 private:
  hdf5::File file_;
  std::vector<hdf5::Column> columns_;
  std::size_t row_size_ = 0;
};

/// A study's table, whole.
struct StudyTable {
  Study study;
  std::string about;
  std::vector<std::string> columns;
  std::vector<Row> rows;
};

/// Writes the table, and commits the output. A column that holds any text is one of texts.
void write_study(OutputFile& output, const StudyTable& table);

/// The study whose files have this `hdf5::kind_of`, if there is one.
std::optional<Study> study_of(std::string_view kind);
/// Throws an InputError that names the file if it is damaged, foreign or of a newer format.
StudyTable read_study(const std::filesystem::path& path, Study study);

/// The shortest digits that read back as the number; nothing for an absent cell.
std::string to_text(const Cell& cell);

}  // namespace dfsim
