#include "scenarios/studies/validation/measurements.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/catalog.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/yaml.h"
#include "scenarios/scenario.h"
#include "scenarios/studies/validation/table.h"

namespace dfsim {

std::span<const EmbeddedFile> embedded_measurements();
std::span<const EmbeddedFile> embedded_noc_traces();

namespace {

double read_value(const Entry& entry) {
  double value = 0;
  try {
    value = parse_quantity(entry.text, Dimension::none);
  } catch (const InputError&) {
    entry.reject("expected a plain number, in the unit of the metric's key");
  }
  if (value <= 0) entry.reject("expected a number above 0");
  return value;
}

Measurement read_row(const Table& table, const Table::Row& row, const std::filesystem::path& file,
                     const Keys& changes) {
  const std::string origin = fmt::format("{}:{}", file.string(), row.line);
  Measurement measurement{.id = fmt::format("{}:{}", file.filename().string(), row.line),
                          .group = file.stem().string()};
  const std::array<std::pair<std::string_view, std::string*>, 6> labels{{{"id", &measurement.id},
                                                                         {"group", &measurement.group},
                                                                         {"grade", &measurement.grade},
                                                                         {"source", &measurement.source},
                                                                         {"note", &measurement.note},
                                                                         {"metric", &measurement.metric}}};
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const Entry cell{.key = column < table.header.size() ? table.header[column] : "",
                     .text = row.cells[column],
                     .origin = origin};
    const auto* label = std::ranges::find(labels, cell.key, [](const auto& pair) { return pair.first; });
    try {
      if (cell.text.empty()) continue;
      if (cell.key.empty())
        throw InputError(fmt::format("{}: the cell '{}' is under no heading", origin, cell.text));
      if (label != labels.end()) {
        *label->second = cell.text;
      } else if (cell.key == "value") {
        measurement.value = read_value(cell);
      } else {
        overlay(measurement.keys, parse_value(cell.key, cell.text, origin, file.parent_path()));
      }
    } catch (const InputError& error) {
      measurement.problem = measurement.problem.value_or(error.what());
    }
  }
  measurement.keys.merge(changes);
  measurement.metric = lower_case(measurement.metric);
  for (const char* grade : {"A", "B", "C"})
    measurement.grade = same_name(measurement.grade, grade) ? grade : measurement.grade;
  if (!measurement.problem && (measurement.metric.empty() || measurement.value == 0)) {
    measurement.problem = origin + ": a row needs a metric and a value";
  }
  return measurement;
}

void attach_shipped_trace(Keys& keys) {
  const Entry* named = keys.find("workload.file");
  if (named == nullptr) return;
  const std::span<const EmbeddedFile> traces = embedded_noc_traces();
  const auto trace =
      std::ranges::find(traces, std::filesystem::path(named->text).stem().string(), &EmbeddedFile::name);
  if (trace == traces.end()) return;
  Entry shipped = *named;
  shipped.shipped_file = trace->text;
  keys.set(std::move(shipped));
}

}  // namespace

std::vector<Measurement> read_measurements(const std::vector<std::string>& files, const Keys& changes) {
  std::vector<Measurement> all;
  const auto add = [&](std::string_view text, const std::filesystem::path& file) {
    const Table table =
        parse_table(text, file.string(), "metric", {"id", "group", "grade", "source", "note"});
    if (table.rows.empty()) throw InputError(file.string() + ": the table has no rows");
    for (const Table::Row& row : table.rows) all.push_back(read_row(table, row, file, changes));
  };
  for (const std::string& file : files) add(read_file(file, limits::table_bytes), file);
  if (files.empty()) {
    for (const EmbeddedFile& file : embedded_measurements()) add(file.text, fmt::format("{}.csv", file.name));
    for (Measurement& row : all) attach_shipped_trace(row.keys);
  }
  return all;
}

}  // namespace dfsim
