#include "studies/sweep/sweep.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "studies/search/search.h"
#include "studies/workers.h"

namespace dfsim {
namespace {

constexpr auto unit_suffixes =
    name_list("", "_bytes", "_s", "_bytes_per_s", "_flops_per_s", "_hz", "_w", "_j");

/// An axis with a unit has a second column, in SI base units.
std::string numeric_column(const std::string& key) {
  return key + std::string(unit_suffixes.at(index_of(type_of_key(key).dimension)));
}

std::optional<double> in_base_units(const std::string& value, Dimension dimension, const Keys& keys) {
  try {
    return parse_quantity(value, dimension,
                          counts_cycles(value) ? read_scenario(keys).job.system.clock : Hertz());
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Json labels_of(const SweepSpace::Point& point, std::size_t index) {
  Json row{{"point", index}};
  if (!point.case_name.empty()) row["case"] = point.case_name;
  for (const auto& [key, value] : point.values) {
    row[key] = cell_of_value(value);
    const Dimension dimension = type_of_key(key).dimension;
    if (dimension == Dimension::none) continue;
    if (const std::optional<double> number = in_base_units(value, dimension, point.keys))
      row[numeric_column(key)] = *number;
  }
  return row;
}

/// Each axis once, in order of first appearance, with its kind.
std::vector<std::pair<std::string, SweepSpace::Kind>> axes_of(const SweepSpace& space) {
  std::vector<std::pair<std::string, SweepSpace::Kind>> axes;
  for (const SweepSpace::Case& each : space.cases()) {
    for (const SweepSpace::Group& group : each.groups) {
      for (const Axis& axis : group.axes) {
        if (std::ranges::none_of(axes, [&](const auto& known) { return known.first == axis.key(); }))
          axes.emplace_back(axis.key(), group.kind);
      }
    }
  }
  return axes;
}

}  // namespace

void run_points(const SweepSpace& space, const std::vector<std::size_t>& points, int workers,
                const std::function<void(const std::string&)>& receive) {
  // The journal names only the files that a point reads. The study counts by its keys, so its comments may
  // change.
  take_files_read();
  const auto run_point = [&](std::size_t task) {
    const SweepSpace::Point point = space.point(points[task]);
    Json row = labels_of(point, points[task]);
    add_to_row(row, answer(point.keys));
    return Journal::new_inputs() + Journal::line_of(row);
  };
  stream_from_workers(
      points.size(), workers, run_point, [&](std::size_t task, std::optional<std::string> lines) {
        receive(lines ? *lines : failed_point(space, points[task], result_in(lines)["reason"]));
      });
}

std::string failed_point(const SweepSpace& space, std::size_t point, const std::string& reason) {
  Json row = labels_of(space.point(point), point);
  row.update({{"status", "failed"}, {"reason", reason}});
  return Journal::line_of(row);
}

ResultTable table_of(const SweepSpace& space, const Journal& journal) {
  std::vector<std::string> leading{"point"};
  if (!space.cases().front().name.empty()) leading.emplace_back("case");
  for (const auto& [key, kind] : axes_of(space)) {
    leading.push_back(key);
    if (numeric_column(key) != key) leading.push_back(numeric_column(key));
  }
  return {space.size(), [&journal](std::size_t point) { return journal.row(point); }, leading,
          space.pareto()};
}

Json describe(const SweepSpace& space, const ResultTable& table) {
  Json about{
      {"points", space.size()}, {"cases", Json::array()}, {"axes", Json::array()}, {"pareto", Json::array()}};
  for (const SweepSpace::Case& each : space.cases()) {
    if (!each.name.empty()) about["cases"].push_back(each.name);
  }
  for (const auto& [key, kind] : axes_of(space)) {
    Json axis{
        {"key", key}, {"unit", base_units.at(index_of(type_of_key(key).dimension))}, {"kind", name_of(kind)}};
    if (table.is_numeric(numeric_column(key))) axis["column"] = numeric_column(key);
    about["axes"].push_back(std::move(axis));
  }
  about["pareto_within"] = space.pareto().within;
  for (const Goal& goal : space.pareto().goals)
    about["pareto"].push_back({{"key", goal.key}, {"goal", goal.direction()}});
  return about;
}

}  // namespace dfsim
