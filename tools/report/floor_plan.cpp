#include "tools/report/floor_plan.h"

#include <algorithm>
#include <tuple>

namespace dfsim::report {
namespace {

using namespace trace;

constexpr std::size_t most_sections = 80;
constexpr std::size_t most_on_a_chip = 6000;
constexpr Count cells_a_side = 36;

/// Gives the number of sections that there were.
std::size_t keep_longest_sections(std::vector<PlacementRow>& regions) {
  std::map<std::int32_t, double> times;
  for (const PlacementRow& region : regions) {
    if (region.section_id >= 0) times[region.section_id] = std::max(times[region.section_id], region.busy_s);
  }
  std::vector<std::pair<std::int32_t, double>> ranked(times.begin(), times.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::int32_t, double>::second);
  for (std::size_t rank = most_sections; rank < ranked.size(); ++rank) times.erase(ranked[rank].first);
  if (!times.empty())
    std::erase_if(regions, [&](const PlacementRow& region) { return !times.contains(region.section_id); });
  return ranked.size();
}

/// Each cell shows the busiest region that begins in it.
void coarsen(std::vector<PlacementRow>& regions) {
  Count extent = 1;
  for (const PlacementRow& region : regions) extent = std::max({extent, region.x, region.y});
  const Count side = extent / (2 * cells_a_side) + 1;
  std::map<std::tuple<std::int32_t, Count, Count>, PlacementRow> cells;
  for (PlacementRow region : regions) {
    region.x -= region.x % side;
    region.y -= region.y % side;
    region.width = region.height = side;
    PlacementRow& cell = cells.try_emplace({region.section_id, region.x, region.y}, region).first->second;
    if (region.busy_s > cell.busy_s) cell = region;
  }
  regions.clear();
  for (const auto& [place, cell] : cells) regions.push_back(cell);
}

/// Between two cells, the busiest link stands for all.
void coarsen(std::vector<LinkRow>& links) {
  Count extent = 1;
  for (const LinkRow& link : links) extent = std::max<Count>({extent, link.from_x, link.from_y});
  const auto side = static_cast<std::int32_t>(extent / cells_a_side + 1);
  std::map<std::array<std::int32_t, 4>, LinkRow> cells;
  for (LinkRow link : links) {
    for (std::int32_t* place : {&link.from_x, &link.from_y, &link.to_x, &link.to_y})
      *place += side / 2 - *place % side;
    if (link.from_x == link.to_x && link.from_y == link.to_y) continue;
    LinkRow& cell = cells.try_emplace({link.from_x, link.from_y, link.to_x, link.to_y}, link).first->second;
    if (link.busy_s > cell.busy_s) cell = link;
  }
  links.clear();
  for (const auto& [place, cell] : cells) links.push_back(cell);
}

void add_cables(FloorPlan& plan, const Reader& trace, StepIndex step) {
  std::map<std::pair<std::int32_t, Name>, double> busiest;
  trace.each<ResourceRow>([&](const ResourceRow& row) {
    if (row.step != step || row.cause != Cause::network) return;
    busiest[{row.chip, row.name}] = std::max(busiest[{row.chip, row.name}], row.busy_s);
  });
  if (plan.chips.size() < 2) return;
  trace.each<TransferRow>([&](const TransferRow& row) {
    if (row.step != step || row.chip == row.to_chip || !plan.chips.contains(row.to_chip)) return;
    FloorPlan::Cable& cable = plan.cables[{row.chip, row.to_chip}];
    cable = {row.resource, cable.bytes + row.bytes * row.repeats / real(plan.step.rounds),
             busiest[{row.chip, row.resource}]};
  });
}

}  // namespace

FloorPlan floor_plan(const Reader& trace, std::size_t most_shapes) {
  const auto longest = std::ranges::max_element(
      trace.steps(), {}, [](const StepRow& step) { return step.time_s * step.repeats; });
  const auto step = static_cast<StepIndex>(longest - trace.steps().begin());
  FloorPlan plan{*longest};
  trace.each<PlacementRow>([&](const PlacementRow& row) {
    if (row.step != step) return;
    plan.chips[row.chip].regions.push_back(row);
    plan.chips[row.chip].busy_pe_s += row.busy_s * real(row.width) * real(row.height);
  });
  trace.each<LinkRow>([&](const LinkRow& row) {
    if (row.step == step) plan.chips[row.chip].links.push_back(row);
  });
  add_cables(plan, trace, step);
  std::size_t shapes = 0;
  for (auto& [number, chip] : plan.chips) {
    plan.sections = std::max(plan.sections, keep_longest_sections(chip.regions));
    chip.is_coarse = std::max(chip.regions.size(), chip.links.size()) > most_on_a_chip;
    if (chip.regions.size() > most_on_a_chip) coarsen(chip.regions);
    if (chip.links.size() > most_on_a_chip) coarsen(chip.links);
    if (shapes > most_shapes) chip = {.busy_pe_s = chip.busy_pe_s};
    shapes += chip.regions.size() + chip.links.size();
  }
  return plan;
}

}  // namespace dfsim::report
