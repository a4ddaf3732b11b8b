#include "scenarios/studies/study_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/errors.h"

namespace dfsim {
namespace {

constexpr std::int64_t study_format = 1;
constexpr std::size_t bytes_at_a_time = 1 << 20;

std::string format_of(Study study) {
  return fmt::format("dfsim {}", name_of(study));
}

}  // namespace

std::string to_text(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) return fmt::format("{}", *number);
  const auto* text = std::get_if<std::string>(&cell);
  return text == nullptr ? "" : *text;
}

StudyWriter::StudyWriter(const OutputFile& output, Study study, const std::string& about,
                         const std::vector<StudyColumn>& columns)
    : file_(hdf5::File::create(output.temporary(), output.target().string())) {
  file_.set_attribute("format", format_of(study));
  file_.set_attribute("format_version", study_format);
  file_.set_attribute("dfsim_version", DFSIM_VERSION);
  file_.write_text("about", about);
  for (const auto& [name, width] : columns) {
    columns_.push_back(
        {name, width == 0 ? hdf5::Column::Type::real : hdf5::Column::Type::text, row_size_, width});
    row_size_ += width == 0 ? sizeof(double) : width;
  }
}

void StudyWriter::add(const Row& row) {
  pending_.resize(pending_.size() + row_size_);
  char* const start = &pending_[pending_.size() - row_size_];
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
  if (pending_.size() >= bytes_at_a_time) flush();
}

void StudyWriter::flush() {
  file_.append("rows", columns_, row_size_, pending_.data(), pending_.size() / row_size_);
  pending_.clear();
}

void StudyWriter::finish() {
  flush();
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

}  // namespace dfsim
