#include "sim/trace/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "sim/trace/trace.h"

namespace dfsim::trace {
namespace {

template <class Value>
Value value_at(const char* cell) {
  Value value;
  std::memcpy(&value, cell, sizeof value);
  return value;
}

}  // namespace

Reader::Reader(const std::filesystem::path& path) : file_(open_trace(path)) {
  const std::vector<hdf5::Column> columns = file_.columns("names");
  if (columns.size() != 1 || columns[0].type != hdf5::Column::Type::text)
    file_.reject("its names are not text");
  const std::size_t width = columns[0].size();
  file_.read("names", columns, width, [&](const void* rows, std::size_t count) {
    for (std::size_t row = 0; row < count; ++row)
      names_.push_back(hdf5::text_of(static_cast<const char*>(rows) + row * width, width));
  });
  steps_ = all<StepRow>();
  if (steps_.empty()) file_.reject("it has no steps");
  for (const StepRow& step : steps_) {
    if (step.rounds < 1) file_.reject("a step has no rounds");
  }
}

std::string Reader::text(const std::string& name) const {
  std::optional<std::string> text = file_.read_text(name);
  if (!text) file_.reject("it has no text " + name);
  return std::move(*text);
}

bool Reader::has_executed_flops() const {
  return std::ranges::count(file_.columns("tasks"), "executed_flops", &hdf5::Column::name) > 0;
}

void Reader::check(const Layout& layout, const char* rows, std::size_t row_size, std::size_t count) const {
  // Far above any true amount, and low enough that products of a few stay finite.
  constexpr double most = 1e60;
  const auto is_valid = [&](Holds holds, const char* cell) {
    switch (holds) {
      case Holds::name:
        return value_at<std::uint32_t>(cell) < names_.size();
      case Holds::step:
        return value_at<std::uint32_t>(cell) < steps_.size();
      case Holds::cause:
        return value_at<std::uint8_t>(cell) < cause_count;
      case Holds::amount:
        return std::abs(value_at<double>(cell)) < most;
      default:
        return true;
    }
  };
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    for (std::size_t row = 0; row < count; ++row) {
      if (is_valid(layout.holds[column], rows + row * row_size + layout.columns[column].offset)) continue;
      file_.reject(fmt::format("column {} of its table {} has an impossible value",
                               layout.columns[column].name, layout.table));
    }
  }
}

}  // namespace dfsim::trace
