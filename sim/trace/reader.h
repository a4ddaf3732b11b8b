#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/trace/tables.h"

namespace dfsim::trace {

/// Reads a trace. Every row that it hands out has names, a step and a cause that exist, and finite amounts.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path);

  const hdf5::File& file() const { return file_; }
  const std::vector<StepRow>& steps() const { return steps_; }
  const StepRow& operator[](StepIndex step) const { return steps_[index_of(step)]; }
  const std::string& operator[](Name name) const { return names_[index_of(name)]; }
  /// One of the texts that every trace has.
  std::string text(const std::string& name) const;
  /// Whether the tasks have that column. If not, the member of their rows means nothing.
  bool has_executed_flops() const;

  template <class Row>
  std::size_t count() const {
    return file_.rows(layout_of<Row>().table);
  }
  template <class Row, class Visit>
  void each(const Visit& visit) const {
    Layout layout = layout_of<Row>();
    if (std::is_same_v<Row, TaskRow> && !has_executed_flops()) layout.columns.pop_back();
    file_.read(layout.table, layout.columns, sizeof(Row), [&](const void* rows, std::size_t count) {
      check(layout, static_cast<const char*>(rows), sizeof(Row), count);
      for (const Row& row : std::span(static_cast<const Row*>(rows), count)) visit(row);
    });
  }
  template <class Row>
  std::vector<Row> all() const {
    std::vector<Row> rows;
    each<Row>([&](const Row& row) { rows.push_back(row); });
    return rows;
  }

 private:
  void check(const Layout& layout, const char* rows, std::size_t row_size, std::size_t count) const;

  hdf5::File file_;
  std::vector<std::string> names_;
  std::vector<StepRow> steps_;
};

}  // namespace dfsim::trace
