#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/names.h"
#include "sim/trace/hdf5.h"

namespace dfsim {

using Json = nlohmann::ordered_json;

constexpr std::int64_t study_format = 1;

enum class Study : std::uint8_t { sweep, bench, validation };
constexpr auto names(Study /*tag*/) {
  return name_list("sweep", "bench", "validation");
}

/// What a column's cells are. One that holds any text is stored as texts, with numbers as their digits.
struct StudyColumn {
  std::string name;
  std::size_t longest_text = 0;
  bool has_number = false;

  void note(const Json& cell);
};

/// A text as it is, and any other value as JSON.
std::string cell_text(const Json& cell);

/// Writes a study's table as HDF5, a row at a time, and commits the output. `about` is what a reader needs
/// beside the rows, and each row is an object of cells. docs/studies.md gives the layout.
void write_study(OutputFile& output, Study study, const Json& about, const std::vector<StudyColumn>& columns,
                 std::size_t rows, const std::function<Json(std::size_t)>& row_at);

/// Throws an InputError that names the file if it is damaged, foreign or of a newer format.
hdf5::File open_study(const std::filesystem::path& path, Study study);
/// An object with a list of cells for each column. A cell is a number, a text, or null if it is absent.
Json read_columns(const hdf5::File& study);

}  // namespace dfsim
