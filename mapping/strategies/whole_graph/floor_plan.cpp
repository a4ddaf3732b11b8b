#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <span>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/cost/op_cost.h"
#include "mapping/passes/allocate.h"
#include "mapping/strategies/whole_graph/kernel_graph.h"
#include "mapping/strategies/whole_graph/passes.h"
#include "mapping/strategies/whole_graph/place.h"

namespace dfsim::passes {
namespace {

using Kernels = std::span<const KernelGraph::Kernel>;

bool lies_on_pes(const System& system, TierId tier) {
  return tier == sram || system.tiers[tier].attach == Attach::pe;
}

ScalingCurve curve_of(const Plan& plan, const KernelKind& kind) {
  const System& system = plan.system();
  const CostModel costs(system, plan.workload(), true);
  Count least = 1;
  for (const TierId tier : system.memories()) {
    const double share = kind.stored[tier + 1] / system.capacity(tier);
    if (lies_on_pes(system, tier))
      least = std::max(least, static_cast<Count>(std::ceil(share * real(system.pes()))));
  }
  // Each expert's weights lie on its own PEs, and each may be as large as any other kernel.
  const Count experts = std::max<Count>(kind.forward().experts, 1);
  if (least > experts) least = ceil_div(least, experts) * experts;
  const auto time_on = [&](Count pes) {
    Seconds time;
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      Seconds computing;
      for (const Op* op : kind.ops.at(index_of(phase)))
        computing += costs.total(costs.of(*kind.block, *op, pes));
      time += std::max(computing, stacked_time(plan, kind, phase, pes));
    }
    return time;
  };
  const std::vector<Product>& products = kind.forward().products;
  if (!products.empty() && products[0].window_positions > 0) {
    // A convolution's size follows from its image, not from its share of the work.
    const Compiler& compiler = system.compiler;
    least = std::max(
        least, static_cast<Count>(std::ceil(compiler.window_frame_pes +
                                            real(products[0].window_positions) / compiler.window_positions)));
    return {time_on, least, least};
  }
  return {time_on, least, std::min(system.compiler.max_kernel_pes * experts, replica_area(plan).size())};
}

/// Tries the kernels in the graph's order, or in a random one.
std::optional<std::vector<Region>> place(const Plan& plan, const std::vector<Count>& sizes,
                                         const PeMarks& dead) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  if (plan.settings.placement == Arrangement::shuffled) {
    // std::shuffle differs between standard libraries; this does not.
    std::mt19937_64 random(plan.settings.seed);
    for (std::size_t index = 1; index < order.size(); ++index)
      std::swap(order[index], order[random() % (index + 1)]);
  }
  std::vector<Count> ordered;
  ordered.reserve(order.size());
  for (const std::size_t kernel : order) ordered.push_back(sizes[kernel]);
  const std::optional<std::vector<Region>> placed = place_in_bands(ordered, replica_area(plan), dead);
  if (!placed) return std::nullopt;
  std::vector<Region> regions(sizes.size());
  for (std::size_t index = 0; index < order.size(); ++index) regions[order[index]] = (*placed)[index];
  return regions;
}

std::vector<Region> floor_plan(const Plan& plan, Kernels kernels, const std::vector<ScalingCurve>& curves) {
  std::map<int, std::size_t> demand_of_kind;
  std::vector<KernelDemand> demands;
  std::vector<std::size_t> demand_of_kernel;
  Count least = 0;
  for (const KernelGraph::Kernel& kernel : kernels) {
    const auto [demand, is_new] = demand_of_kind.try_emplace(kernel.kind, demands.size());
    if (is_new) demands.push_back({&curves[kernel.kind], 0});
    ++demands[demand_of_kernel.emplace_back(demand->second)].instances;
    least += curves[kernel.kind].least();
  }
  const Grid strip = replica_area(plan);
  const PeMarks dead(plan.system().faults.dead_pes, strip);
  const Count area = strip.size() - dead.within({0, 0, strip.x, strip.y});
  const auto allowed = static_cast<Count>(real(area) * plan.system().compiler.fill);
  // Rectangles round their sizes up, so the budget shrinks until what is placed stays within the allowance.
  for (Count budget = allowed; least <= allowed; budget = std::max(least, budget - ceil_div(allowed, 100))) {
    const std::vector<Count> pes =
        (plan.optimisations.evens_pace ? allocate_evenly : allocate_equally)(demands, budget);
    std::vector<Count> sizes;
    sizes.reserve(kernels.size());
    for (const std::size_t demand : demand_of_kernel) sizes.push_back(pes[demand]);
    if (const std::optional<std::vector<Region>> regions = place(plan, sizes, dead)) {
      const Count used = std::transform_reduce(regions->begin(), regions->end(), Count{0}, std::plus(),
                                               std::mem_fn(&Region::pes));
      if (used <= allowed + strip.size() - area || budget == least) return *regions;
    }
    if (budget == least) break;
  }
  const Bytes each = plan.system().pe.memory - plan.system().pe.reserved;
  throw DoesNotFit(fmt::format(
      "sram on chip {}: its {} find no placement. They need {} {}s of {} each, and {} may be used.",
      plan.chip_of(kernels.front().slot), counted(std::ssize(kernels), "kernel"), with_commas(least),
      plan.system().pe.compute_unit, to_text(each), with_commas(allowed)));
}

}  // namespace

void allocate_and_place(Plan& plan) {
  if (!plan.decisions.regions.empty()) return;
  const KernelGraph graph = unroll(plan);
  std::vector<ScalingCurve> curves;
  curves.reserve(graph.kinds.size());
  for (const KernelKind& kind : graph.kinds) curves.push_back(curve_of(plan, kind));
  for (Count slot = 0; slot < plan.settings.pp; ++slot) {
    const Kernels kernels(std::ranges::lower_bound(graph.kernels, slot, {}, &KernelGraph::Kernel::slot),
                          std::ranges::upper_bound(graph.kernels, slot, {}, &KernelGraph::Kernel::slot));
    const std::vector<Region> regions = floor_plan(plan, kernels, curves);
    plan.decisions.regions.insert(plan.decisions.regions.end(), regions.begin(), regions.end());
  }
}

}  // namespace dfsim::passes
