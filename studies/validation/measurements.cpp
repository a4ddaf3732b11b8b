#include "studies/validation/measurements.h"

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
#include "studies/named_files.h"
#include "studies/validation/table.h"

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

/// Whether a heading is a scenario key, or has a dot as only a key would.
bool names_key(std::string_view heading) {
  const std::vector<const Schema*> schemas = all_schemas();
  const std::size_t dot = heading.find('.');
  return heading == "chips" || std::ranges::count(schemas, heading, &Schema::section) > 0 ||
         (dot < heading.size() - 1 && heading.find(' ') == std::string_view::npos);
}

/// "Did you mean ...?" for a heading that may be meant as a key, since a note would change nothing.
std::string key_meant_by(const std::string& heading) {
  const auto letters = [](std::string_view text) {
    std::string kept(text);
    std::erase_if(kept,
                  [](char letter) { return std::string_view(" _-.").find(letter) != std::string::npos; });
    return kept;
  };
  std::string near = suggestion(heading, {"system", "chips", "model", "workload", "mapping"});
  for (const Schema* schema : all_schemas()) {
    for (const KeySpec& spec : schema->keys) {
      // These change no result, so a note of the same name loses nothing.
      if (spec.key == "name" || spec.key == "description") continue;
      const std::string key = fmt::format("{}.{}", schema->section, spec.key);
      std::string hint = fmt::format("Did you mean '{}'? ", key);
      if (letters(heading) == letters(spec.key) || letters(heading) == letters(key)) return hint;
      // Short words lie close together, as "notes" and "bytes" do, so a slip has to start as the key does.
      const bool is_distinctive = spec.key.size() > 4 && spec.key.find('.') == std::string_view::npos;
      const bool is_like =
          heading.find(spec.key) != std::string::npos ||
          (heading.starts_with(spec.key.substr(0, 2)) && !suggestion(heading, {spec.key}).empty());
      if (near.empty() && is_distinctive && is_like) near = std::move(hint);
    }
  }
  return near;
}

/// `hints` has key_meant_by for each heading.
Measurement read_row(const Table& table, const std::vector<std::string>& hints, const Table::Row& row,
                     const std::filesystem::path& file, const Keys& changes) {
  const std::string origin = fmt::format("{}:{}", file.string(), row.line);
  Measurement measurement{.id = fmt::format("{}:{}", file.filename().string(), row.line),
                          .group = file.stem().string()};
  const std::array<std::pair<std::string_view, std::string*>, 6> labels{{{"id", &measurement.id},
                                                                         {"group", &measurement.group},
                                                                         {"grade", &measurement.grade},
                                                                         {"source", &measurement.source},
                                                                         {"note", &measurement.note},
                                                                         {"metric", &measurement.metric}}};
  std::vector<std::string> remarks;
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
      } else if (names_key(cell.key)) {
        overlay(measurement.keys, parse_value(cell.key, cell.text, origin, file.parent_path()));
      } else if (hints[column].empty()) {
        remarks.push_back(fmt::format("{}: {}", cell.key, cell.text));
      } else {
        cell.reject(
            fmt::format("unknown key. {}If the column is a note, give it another heading", hints[column]));
      }
    } catch (const InputError& error) {
      measurement.problem = measurement.problem.value_or(error.what());
    }
  }
  if (!measurement.note.empty()) remarks.insert(remarks.begin(), measurement.note);
  measurement.note = fmt::format("{}", fmt::join(remarks, "; "));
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
    std::vector<std::string> hints(table.header.size());
    std::ranges::transform(table.header, hints.begin(), key_meant_by);
    for (const Table::Row& row : table.rows) all.push_back(read_row(table, hints, row, file, changes));
  };
  for (const std::string& file : files) add(read_file(file, limits::table_bytes), file);
  if (files.empty()) {
    for (const EmbeddedFile& file : embedded_measurements()) add(file.text, fmt::format("{}.csv", file.name));
    for (Measurement& row : all) attach_shipped_trace(row.keys);
  }
  for (const Measurement& row : all) read_named_files(row.keys);
  return all;
}

}  // namespace dfsim
