#include "studies/result_table.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
namespace {

void flatten(Json& row, const std::string& key, const Json& value) {
  if (value.is_object()) {
    for (const auto& [name, member] : value.items()) flatten(row, fmt::format("{}.{}", key, name), member);
  } else if (!value.is_array()) {
    row.emplace(key, Json(value));
  } else if (!value.empty() && value.front().is_primitive()) {
    std::vector<std::string> items;
    std::ranges::transform(value, std::back_inserter(items), cell_text);
    row.emplace(key, fmt::format("[{}]", fmt::join(items, ", ")));
  }
}

std::string csv_text(std::string text) {
  // A spreadsheet takes a cell that starts with one of these for a formula.
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

bool is_csv(const std::filesystem::path& path) {
  return same_name(path.extension().string(), ".csv");
}

}  // namespace

void add_to_row(Json& row, const Json& result) {
  for (const auto& [key, value] : result.items()) {
    if (key != "evidence") flatten(row, key, value);
  }
}

Json cell_of_value(const std::string& text) {
  Json number = Json::parse(text, nullptr, false);
  return number.is_number() ? number : Json(text == "~" ? "null" : text);
}

std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json result_in(const std::optional<std::string>& line) {
  if (line) return Json::parse(*line);
  return {{"status", "failed"}, {"reason", "its process died twice; it may have run out of memory"}};
}

void check_table_output(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (!is_csv(path) && extension != ".h5" && extension != ".hdf5")
    throw InputError(fmt::format("cannot write {}: a table's name ends in .csv or .h5", path.string()));
  const OutputFile tried(path);
}

ResultTable::ResultTable(std::size_t size, std::function<Json(std::size_t)> row_at,
                         const std::vector<std::string>& leading, const Pareto& pareto)
    : size_(size), row_at_(std::move(row_at)) {
  for (const std::string& name : leading) columns_.push_back({name});
  // A width makes these columns of texts even where all of their cells are empty.
  for (const char* name : {"status", "reason"}) columns_.push_back({name, 1});
  if (!pareto.goals.empty()) columns_.push_back({"pareto", 0, true});
  const std::size_t fixed = columns_.size();
  struct Rivals {
    std::vector<std::size_t> rows;
    std::vector<double> scores;
  };
  std::map<std::string, Rivals> contests;
  for (std::size_t index = 0; index < size_; ++index) {
    const Json row = row_at_(index);
    note_columns(row, fixed);
    const std::string status = row.at("status");
    statuses_[status] = statuses_.value(status, 0) + 1;
    if (!first_error_ && (status == "invalid" || status == "failed")) first_error_ = index;
    if (status != "ok" || pareto.goals.empty()) continue;
    std::string contest;
    for (const std::string& column : pareto.within) contest += to_line(row.value(column, Json()));
    Rivals& rivals = contests[contest];
    rivals.rows.push_back(index);
    for (const Goal& goal : pareto.goals)
      rivals.scores.push_back(goal.score(metric_of(row, goal.key).value_or(NAN)));
  }
  front_.resize(pareto.goals.empty() ? 0 : size_);
  for (const auto& [contest, rivals] : contests) {
    const std::vector<bool> on_front = pareto_front(rivals.scores, pareto.goals.size());
    for (std::size_t rival = 0; rival < on_front.size(); ++rival)
      front_[rivals.rows[rival]] = on_front[rival];
  }
}

void ResultTable::note_columns(const Json& row, std::size_t leading) {
  // A new column goes after the one before it in its row, which keeps the order of a result's keys.
  std::size_t next = leading;
  for (const auto& [name, value] : row.items()) {
    auto column = columns_.begin() + static_cast<std::ptrdiff_t>(next);
    if (column == columns_.end() || column->name != name) {
      const auto found = std::ranges::find(columns_, name, &Column::name);
      column = found == columns_.end() ? columns_.insert(column, {name}) : found;
    }
    next = std::max<std::size_t>(leading, column - columns_.begin() + 1);
    column->note(value);
  }
}

Json ResultTable::row(std::size_t index) const {
  Json row = row_at_(index);
  if (!front_.empty()) row["pareto"] = front_[index] ? 1 : 0;
  return row;
}

bool ResultTable::has(std::string_view column) const {
  return std::ranges::count(columns_, column, &Column::name) > 0;
}

bool ResultTable::is_numeric(std::string_view column) const {
  const auto found = std::ranges::find(columns_, column, &Column::name);
  return found != columns_.end() && found->has_number && found->longest_text == 0;
}

void ResultTable::write(const std::filesystem::path& path, Study study, const Json& about) const {
  OutputFile output(path);
  if (!is_csv(path))
    return write_study(output, study, about, columns_, size_, [&](std::size_t index) { return row(index); });
  output.stream([&](std::ostream& out) { print_csv(out); });
  output.commit();
}

void ResultTable::print_csv(std::ostream& out) const {
  for (const Column& column : columns_)
    out << csv_text(column.name) << (&column == &columns_.back() ? '\n' : ',');
  for (std::size_t index = 0; index < size_ && out; ++index) {
    const Json cells = row(index);
    for (const Column& column : columns_) {
      if (const auto cell = cells.find(column.name); cell != cells.end())
        out << (cell->is_number() ? cell->dump() : csv_text(cell_text(*cell)));
      out << (&column == &columns_.back() ? '\n' : ',');
    }
  }
}

void ResultTable::print_json(Json about) const {
  for (const Column& column : columns_) about["columns"].push_back(column.name);
  const std::string head = to_line(about);
  fmt::print("{},\"rows\":[\n", head.substr(0, head.rfind('}')));
  for (std::size_t index = 0; index < size_; ++index)
    fmt::print("{}{}", index == 0 ? " " : ",", to_line(row(index)));
  fmt::print("]}}\n");
}

}  // namespace dfsim
