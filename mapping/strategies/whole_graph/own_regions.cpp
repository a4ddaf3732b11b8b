// The `regions` of a mapping's file: where its owner has put each kernel.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/own_mapping.h"
#include "mapping/strategies/whole_graph/kernel_graph.h"
#include "mapping/strategies/whole_graph/passes.h"
#include "mapping/strategies/whole_graph/place.h"

namespace dfsim {
namespace {

Region read_region(const Entry& entry, Grid area) {
  const Schema schema{"", {{entry.key, types::counts(1 << 24)}}};
  Keys alone;
  alone.set(entry);
  const std::vector<Count> numbers =
      entry.items ? Reader(alone, schema).counts(entry.key) : std::vector<Count>{};
  if (numbers.size() != 4 || numbers[2] == 0 || numbers[3] == 0)
    entry.reject("expected [x, y, width, height], of at least one PE");
  const Region region{numbers[0], numbers[1], numbers[2], numbers[3]};
  if (region.x + region.width > area.x || region.y + region.height > area.y)
    entry.reject(fmt::format("it lies outside the {} PEs that a replica has", to_text(area)));
  return region;
}

void check_apart(const Mapping& mapping, const KernelGraph& graph, const OperatorNames& names) {
  const std::vector<Region>& regions = mapping.decisions.regions;
  // Sorted by stage and left edge, only those that follow closely can overlap.
  std::vector<std::array<Count, 3>> order;
  for (Count op = 0; op < std::ssize(regions); ++op)
    order.push_back({graph.kernels[op].slot, regions[op].x, op});
  std::ranges::sort(order);
  for (auto one = order.begin(); one != order.end(); ++one) {
    const auto [stage, left, op] = *one;
    const Region& a = regions[op];
    for (auto other = one + 1;
         other != order.end() && *other < std::array<Count, 3>{stage, left + a.width, 0}; ++other) {
      const Region& b = regions[other->back()];
      if (a.y >= b.y + b.height || b.y >= a.y + a.height) continue;
      mapping.job->own_mapping.find("regions." + lower_case(names.all()[op].name))
          ->reject(fmt::format("it overlaps '{}' on chip {}", names.all()[other->back()].name,
                               mapping.chip_of(stage)));
    }
  }
}

void check_room(const Mapping& mapping, const KernelGraph& graph, const OperatorNames& names) {
  const System& system = mapping.system();
  const PeMarks dead(system.faults.dead_pes, replica_area(mapping));
  for (std::size_t op = 0; op < graph.kernels.size(); ++op) {
    const Region& region = mapping.decisions.regions[op];
    const Count live = region.pes() - dead.within(region);
    for (const TierId tier : system.memories()) {
      const Bytes bytes = graph.kinds[graph.kernels[op].kind].stored[tier + 1];
      const Count least = pes_to_hold(bytes, tier, system);
      if (live >= least) continue;
      throw DoesNotFit(fmt::format("{} of '{}' needs {}, which takes {} working {}s, but its region has {}.",
                                   system.tier_name(tier), names.all()[op].name, to_text(bytes),
                                   with_commas(least), system.pe.compute_unit, with_commas(live)));
    }
  }
}

}  // namespace

void passes::adopt_regions(Mapping& mapping) {
  const Keys given = mapping.job->own_mapping.section("regions");
  if (given.empty()) return;
  const OperatorNames names(mapping.graph);
  std::vector<Region>& regions = mapping.decisions.regions;
  regions.resize(names.all().size());
  for (const Entry& entry : given)
    regions[names.number_of(entry, name_in(entry, "layer.0.qkv: [0, 0, 40, 100]"))] =
        read_region(entry, replica_area(mapping));
  if (const auto missing = std::ranges::find(regions, 0, &Region::pes); missing != regions.end()) {
    throw InputError(fmt::format("{}: '{}' has no region. Give all or none", given.begin()->origin,
                                 names.all()[missing - regions.begin()].name));
  }
  const KernelGraph graph = unroll(mapping);
  check_apart(mapping, graph, names);
  check_room(mapping, graph, names);
}

}  // namespace dfsim
