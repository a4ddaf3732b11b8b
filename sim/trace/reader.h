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

  template <class Row>
  std::size_t count() const {
    return file_.rows(Row::layout().table);
  }
  template <class Row, class Visit>
  void each(const Visit& visit) const {
    file_.read(Row::layout().table, Row::layout().columns, sizeof(Row),
               [&](const void* rows, std::size_t count) {
                 check(Row::layout(), static_cast<const char*>(rows), sizeof(Row), count);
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
