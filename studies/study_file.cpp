#include "studies/study_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "scenarios/result_json.h"

namespace dfsim {
namespace {

Json cell_at(const char* row, const hdf5::Column& column) {
  const char* start = row + column.offset;
  if (column.type == hdf5::Column::Type::text) {
    std::string text = hdf5::text_of(start, column.text_size);
    return text.empty() ? Json() : Json(std::move(text));
  }
  double number = 0;
  std::memcpy(&number, start, sizeof number);
  return std::isnan(number) ? Json() : Json(number);
}

}  // namespace

std::string cell_text(const Json& cell) {
  return cell.is_string() ? cell.get<std::string>() : cell.dump();
}

void StudyColumn::note(const Json& cell) {
  has_number = has_number || cell.is_number();
  if (!cell.is_number()) longest_text = std::max(longest_text, cell_text(cell).size());
}

void write_study(OutputFile& output, Study study, const Json& about, const std::vector<StudyColumn>& columns,
                 std::size_t rows, const std::function<Json(std::size_t)>& row_at) {
  constexpr std::size_t longest_number = 24;
  using Type = hdf5::Column::Type;
  std::vector<hdf5::Column> layout;
  std::size_t row_size = 0;
  for (const auto& [name, longest_text, has_number] : columns) {
    layout.push_back({name, longest_text > 0 ? Type::text : Type::real, row_size,
                      std::max(longest_text, has_number ? longest_number : 0)});
    row_size += layout.back().size();
  }
  hdf5::File file(output.temporary(), output.target().string(), std::string(name_of(study)), study_format);
  file.write_text("about", to_text(about));
  file.append("rows", layout, row_size, nullptr, 0);
  for (std::size_t index = 0; index < rows; ++index) {
    const Json cells = row_at(index);
    std::string bytes(row_size, '\0');
    for (const hdf5::Column& column : layout) {
      const auto cell = cells.find(column.name);
      const bool is_number = cell != cells.end() && cell->is_number();
      const double number = is_number ? cell->get<double>() : std::nan("");
      if (column.type == Type::real) {
        std::memcpy(&bytes[column.offset], &number, sizeof number);
      } else if (cell != cells.end()) {
        (is_number ? fmt::format("{}", number) : cell_text(*cell))
            .copy(&bytes[column.offset], column.text_size);
      }
    }
    file.append("rows", layout, row_size, bytes.data(), 1);
  }
  file.close();
  output.commit();
}

hdf5::File open_study(const std::filesystem::path& path, Study study) {
  return hdf5::open_stored(path, std::string(name_of(study)), study_format);
}

Json read_columns(const hdf5::File& study) {
  Json table = Json::object();
  std::vector<hdf5::Column> columns = study.columns("rows");
  std::size_t row_size = 0;
  for (hdf5::Column& column : columns) {
    if (column.type != hdf5::Column::Type::text) column.type = hdf5::Column::Type::real;
    column.offset = row_size;
    row_size += column.size();
    table[column.name] = Json::array();
  }
  study.read("rows", columns, row_size, [&](const void* rows, std::size_t count) {
    for (const hdf5::Column& column : columns) {
      Json& cells = table[column.name];
      for (std::size_t index = 0; index < count; ++index)
        cells.push_back(cell_at(static_cast<const char*>(rows) + index * row_size, column));
    }
  });
  return table;
}

}  // namespace dfsim
