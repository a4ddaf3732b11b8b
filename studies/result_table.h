#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "studies/goals.h"
#include "studies/study_file.h"

namespace dfsim {

/// Adds a result's metrics to a row under dotted keys, but for those that the row already has.
void add_to_row(Json& row, const Json& result);

/// A key's value as it was typed: a number if it is one, else the text.
Json cell_of_value(const std::string& text);

/// On one line, with bytes that are not UTF-8 replaced.
std::string to_line(const Json& json);
/// The result on a worker's line, or a failure if the worker died.
Json result_in(const std::optional<std::string>& line);

/// Throws an InputError unless a table can be written there, as CSV or HDF5.
void check_table_output(const std::filesystem::path& path);

/// Rows that are fetched one at a time, so that they need not fit in memory, under the columns that any has.
class ResultTable {
 public:
  /// The `leading` columns come first. With `pareto` goals, a further column marks their front.
  ResultTable(std::size_t size, std::function<Json(std::size_t)> row_at,
              const std::vector<std::string>& leading, const Pareto& pareto = {});

  std::size_t size() const { return size_; }
  Json row(std::size_t index) const;
  bool has(std::string_view column) const;
  bool is_numeric(std::string_view column) const;
  /// How many rows have each status.
  const Json& statuses() const { return statuses_; }
  /// The first row that is invalid or has failed.
  std::optional<std::size_t> first_error() const { return first_error_; }
  const std::vector<bool>& front() const { return front_; }

  void write(const std::filesystem::path& path, Study study, const Json& about) const;
  /// Prints `about`, with `columns` and `rows` added.
  void print_json(Json about) const;

 private:
  using Column = StudyColumn;
  void note_columns(const Json& row, std::size_t leading);
  void print_csv(std::ostream& out) const;

  std::size_t size_;
  std::function<Json(std::size_t)> row_at_;
  std::vector<Column> columns_;
  Json statuses_ = Json::object();
  std::optional<std::size_t> first_error_;
  std::vector<bool> front_;
};

}  // namespace dfsim
