#include "scenarios/studies/study_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace dfsim {
namespace {

Cell cell_at(const char* row, const hdf5::Column& column) {
  const char* start = row + column.offset;
  if (column.type == hdf5::Column::Type::text) {
    std::string text = hdf5::text_of(start, column.text_size);
    return text.empty() ? Cell() : Cell(std::move(text));
  }
  double number = 0;
  std::memcpy(&number, start, sizeof number);
  return std::isnan(number) ? Cell() : Cell(number);
}

}  // namespace

std::string to_text(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) return fmt::format("{}", *number);
  const auto* text = std::get_if<std::string>(&cell);
  return text == nullptr ? "" : *text;
}

StudyWriter::StudyWriter(const OutputFile& output, Study study, const std::string& about,
                         const std::vector<StudyColumn>& columns)
    : file_(hdf5::create_stored(output.temporary(), output.target().string(), std::string(name_of(study)),
                                study_format)) {
  file_.write_text("about", about);
  for (const auto& [name, width] : columns) {
    columns_.push_back(
        {name, width == 0 ? hdf5::Column::Type::real : hdf5::Column::Type::text, row_size_, width});
    row_size_ += width == 0 ? sizeof(double) : width;
  }
  file_.append("rows", columns_, row_size_, nullptr, 0);
}

void StudyWriter::add(const Row& row) {
  std::vector<char> bytes(row_size_);
  char* const start = bytes.data();
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const hdf5::Column& column = columns_[index];
    if (column.type == hdf5::Column::Type::text) {
      to_text(row.at(index)).copy(start + column.offset, column.text_size);
    } else {
      const auto* given = std::get_if<double>(&row.at(index));
      const double number = given == nullptr ? std::nan("") : *given;
      std::memcpy(start + column.offset, &number, sizeof number);
    }
  }
  file_.append("rows", columns_, row_size_, start, 1);
}

void StudyWriter::finish() {
  file_.close();
}

void write_study(OutputFile& output, const StudyTable& table) {
  std::vector<StudyColumn> columns;
  for (const std::string& name : table.columns) {
    const std::size_t index = columns.size();
    bool has_text = false;
    std::size_t width = 1;
    for (const Row& row : table.rows) {
      has_text = has_text || std::holds_alternative<std::string>(row.at(index));
      width = std::max(width, to_text(row[index]).size());
    }
    columns.push_back({name, has_text ? width : 0});
  }
  StudyWriter writer(output, table.study, table.about, columns);
  for (const Row& row : table.rows) writer.add(row);
  writer.finish();
  output.commit();
}

std::optional<Study> study_of(std::string_view kind) {
  constexpr auto kinds = names(Study{});
  const auto* found = std::ranges::find(kinds, kind);
  return found == kinds.end() ? std::nullopt : std::optional(static_cast<Study>(found - kinds.begin()));
}

StudyTable read_study(const std::filesystem::path& path, Study study) {
  const hdf5::File file = hdf5::open_stored(path, std::string(name_of(study)), study_format);
  const std::optional<std::string> about = file.read_text("about");
  if (!about || !file.has("rows")) file.reject("it lacks `about` or `rows`");
  StudyTable table{study, *about};
  std::vector<hdf5::Column> columns = file.columns("rows");
  std::size_t row_size = 0;
  for (hdf5::Column& column : columns) {
    if (column.type != hdf5::Column::Type::text) column.type = hdf5::Column::Type::real;
    column.offset = row_size;
    row_size += column.size();
    table.columns.push_back(column.name);
  }
  file.read("rows", columns, row_size, [&](const void* rows, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
      Row& row = table.rows.emplace_back();
      for (const hdf5::Column& column : columns)
        row.push_back(cell_at(static_cast<const char*>(rows) + index * row_size, column));
    }
  });
  return table;
}

}  // namespace dfsim
