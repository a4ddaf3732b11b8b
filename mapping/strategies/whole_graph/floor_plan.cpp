#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <ranges>
#include <span>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/cost/op_cost.h"
#include "mapping/passes/allocate.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/whole_graph/kernel_graph.h"
#include "mapping/strategies/whole_graph/passes.h"
#include "mapping/strategies/whole_graph/place.h"

namespace dfsim::passes {
namespace {

using Kernels = std::span<const KernelGraph::Kernel>;

ScalingCurve curve_of(const Mapping& mapping, const KernelKind& kind) {
  const System& system = mapping.system();
  const CostModel costs(system, mapping.workload());
  Count least = 1;
  for (const TierId tier : system.memories())
    least = std::max(least, pes_to_hold(kind.stored[tier + 1], tier, system));
  // Each expert's weights lie on its own PEs, and each may be as large as any other kernel.
  const Count experts = std::max<Count>(kind.forward().experts, 1);
  if (least > experts) least = ceil_div(least, experts) * experts;
  const std::array traffic{traffic_of(mapping, kind, Phase::forward),
                           traffic_of(mapping, kind, Phase::backward)};
  const auto time_on = [&](Count pes) {
    Seconds time;
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      Seconds computing;
      for (const Op* op : kind.ops.at(index_of(phase))) {
        const OpCost cost = costs.of(*kind.block, *op, pes, true);
        computing += kind.turns == 1 ? costs.total(cost)
                                     : costs.total(costs.token_by_token(cost, *kind.block, *op, kind.turns)) *
                                           (1 / real(kind.turns));
      }
      // The memory over an expert without tokens is of no use to the others.
      time += std::max(computing, stacked_time(traffic.at(index_of(phase)), system,
                                               kind.forward().busy_share() * real(pes)));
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
  return {time_on, least, std::min(system.compiler.max_kernel_pes * experts, replica_area(mapping).size())};
}

/// Tries the kernels in the graph's order, or in a random one.
std::optional<std::vector<Region>> place(const Mapping& mapping, const std::vector<Count>& sizes,
                                         const PeMarks& dead) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  if (const auto& options = mapping.options<WholeGraphOptions>();
      options.arrangement == Arrangement::shuffled) {
    // std::shuffle differs between standard libraries; this does not.
    std::mt19937_64 random(options.seed);
    for (std::size_t index = 1; index < order.size(); ++index)
      std::swap(order[index], order[random() % (index + 1)]);
  }
  std::vector<Count> ordered;
  ordered.reserve(order.size());
  for (const std::size_t kernel : order) ordered.push_back(sizes[kernel]);
  const std::optional<std::vector<Region>> placed = place_in_bands(ordered, replica_area(mapping), dead);
  if (!placed) return std::nullopt;
  std::vector<Region> regions(sizes.size());
  for (std::size_t index = 0; index < order.size(); ++index) regions[order[index]] = (*placed)[index];
  return regions;
}

std::vector<ScalingCurve> curves_of(const Mapping& mapping, const KernelGraph& graph) {
  return graph.kinds |
         std::views::transform([&](const KernelKind& kind) { return curve_of(mapping, kind); }) |
         std::ranges::to<std::vector>();
}

/// `demands` are those of one of so many equal `parts` of the graph.
std::vector<Count> allocate(const Mapping& mapping, const std::vector<KernelDemand>& demands, Count budget,
                            Count parts) {
  if (!mapping.settings.enables("even-pace")) return allocate_equally(demands, budget);
  const Allocation allocation = mapping.options<WholeGraphOptions>().allocation;
  if (allocation == Allocation::pace) return allocate_evenly(demands, budget);
  const Count in_flight = allocation == Allocation::latency ? 1 : mapping.micro_batches();
  return allocate_for(demands, budget, [&](Seconds sum, Seconds pace) {
    // Decoding goes round a loop, in which a micro-batch waits for its own token or for all the others.
    return mapping.workload().decodes() ? std::max(sum * parts, pace * in_flight)
                                        : sum * parts + pace * (in_flight - 1);
  });
}

std::vector<Region> floor_plan(const Mapping& mapping, Kernels kernels,
                               const std::vector<ScalingCurve>& curves) {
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
  const Grid strip = replica_area(mapping);
  const PeMarks dead(mapping.system().faults.dead_pes, strip);
  const Count area = strip.size() - dead.within({0, 0, strip.x, strip.y});
  const auto allowed = static_cast<Count>(real(area) * mapping.system().compiler.fill);
  const bool keeps_pace = mapping.options<WholeGraphOptions>().allocation == Allocation::pace;
  const std::vector<Count> wanted = allocate(mapping, demands, allowed, mapping.settings.pp);
  const auto within = [&](Count budget) {
    if (keeps_pace) return allocate(mapping, demands, budget, mapping.settings.pp);
    // For the sum of their times, kernels grow and shrink in proportion.
    std::vector<Count> pes = wanted;
    for (auto [size, demand] : std::views::zip(pes, demands)) {
      const Count own = demand.curve->least();
      size = own + (size - own) * (budget - least) / std::max<Count>(allowed - least, 1);
    }
    return pes;
  };
  // Rectangles round their sizes up, so the budget shrinks until what is placed stays within the allowance.
  for (Count budget = allowed; least <= allowed; budget = std::max(least, budget - ceil_div(allowed, 100))) {
    const std::vector<Count> pes = within(budget);
    std::vector<Count> sizes;
    sizes.reserve(kernels.size());
    for (const std::size_t demand : demand_of_kernel) sizes.push_back(pes[demand]);
    if (const std::optional<std::vector<Region>> regions = place(mapping, sizes, dead)) {
      const Count used = std::transform_reduce(regions->begin(), regions->end(), Count{0}, std::plus(),
                                               std::mem_fn(&Region::pes));
      if (used <= allowed + strip.size() - area || budget == least) return *regions;
    }
    if (budget == least) break;
  }
  const Bytes each = mapping.system().pe.memory - mapping.system().pe.reserved;
  throw DoesNotFit(fmt::format(
      "sram on chip {}: its {} find no placement. They need {} {}s of {} each, and {} may be used.",
      mapping.chip_of(kernels.front().slot), counted(std::ssize(kernels), "kernel"), with_commas(least),
      mapping.system().pe.compute_unit, to_text(each), with_commas(allowed)));
}

}  // namespace

void balance_demand(Mapping& mapping) {
  // At an even pace, a kernel's PEs follow its work.
  Balancing how{.by_work = true};
  if (mapping.settings.pp > 1 && mapping.decisions.cuts.empty() &&
      mapping.options<WholeGraphOptions>().allocation != Allocation::pace) {
    const KernelGraph graph = unroll(mapping);
    const std::vector<ScalingCurve> curves = curves_of(mapping, graph);
    std::vector<KernelDemand> demands;
    for (const ScalingCurve& curve : curves) demands.push_back({&curve, 0});
    for (const KernelGraph::Kernel& kernel : graph.kernels) ++demands[kernel.kind].instances;
    for (KernelDemand& demand : demands) demand.instances = std::max<Count>(demand.instances, 1);
    const double pes =
        real(replica_area(mapping).size() * mapping.settings.pp) * mapping.system().compiler.fill;
    how.weights.append_range(allocate(mapping, demands, static_cast<Count>(pes), 1));
  }
  balance(mapping, how);
}

void allocate_and_place(Mapping& mapping) {
  if (!mapping.decisions.regions.empty()) return;
  const KernelGraph graph = unroll(mapping);
  const std::vector<ScalingCurve> curves = curves_of(mapping, graph);
  for (Count slot = 0; slot < mapping.settings.pp; ++slot) {
    const Kernels kernels(std::ranges::lower_bound(graph.kernels, slot, {}, &KernelGraph::Kernel::slot),
                          std::ranges::upper_bound(graph.kernels, slot, {}, &KernelGraph::Kernel::slot));
    const std::vector<Region> regions = floor_plan(mapping, kernels, curves);
    mapping.decisions.regions.insert(mapping.decisions.regions.end(), regions.begin(), regions.end());
  }
}

}  // namespace dfsim::passes
