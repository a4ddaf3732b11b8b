#include "mapping/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.h"
#include "graph/ir/dependencies.h"
#include "mapping/own_mapping.h"
#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

constexpr double tolerance = 1e-9;

void check_order(const Block& block) {
  for (const Dependency& edge : dependencies(block)) {
    if (edge.producer < edge.consumer) continue;
    throw RunError(fmt::format("in {}, '{}' runs before '{}', which it needs", block.name,
                               block.ops[edge.consumer].name, block.ops[edge.producer].name));
  }
}

void check_stages(const Plan& plan) {
  double placed = 0;
  for (const Stage& stage : plan.stages) {
    for (const Segment& segment : stage.segments) {
      placed += real(segment.repeat) *
                (real(segment.to.op - segment.from.op) + segment.to.fraction - segment.from.fraction);
    }
  }
  const double ops = real(plan.graph.origins());
  if (std::abs(placed - ops) > tolerance * ops)
    throw RunError(fmt::format("the stages hold {} of {} operators", placed, ops));
}

void check_memories(const Plan& plan) {
  std::map<std::pair<Count, TierId>, Bytes> used;
  for (const Resident& resident : plan.program.residents) {
    if ((used[{resident.chip, resident.tier}] += resident.bytes) > plan.system().capacity(resident.tier)) {
      throw RunError(
          fmt::format("{} on chip {} is overfull", plan.system().tier_name(resident.tier), resident.chip));
    }
  }
}

void check_regions(const Plan& plan) {
  const Grid grid = plan.system().pe.grid;
  for (const Resource& resource : plan.program.resources) {
    const Region& region = resource.region;
    // A section's units are numbered along a line.
    const Grid area = resource.section == none ? grid : Grid{grid.size(), 1};
    if (region.x < 0 || region.y < 0 || region.x + region.width > area.x ||
        region.y + region.height > area.y) {
      throw RunError(fmt::format("'{}' lies outside the chip", resource.name));
    }
  }
}

/// Every chip is taken to do the fullest share, so uneven shares add FLOPs; none may be lost.
void check_flops(const Plan& plan) {
  const Settings& settings = plan.settings;
  const double mapped =
      plan.graph.model_flops().real() * real(plan.items() * settings.dp * settings.tp * settings.replicas);
  const double performed = model_flops(plan.program);
  const double wanted = build_graph(plan.workload()).model_flops().real();
  if (std::abs(performed - mapped) > 1e-6 * mapped || performed < wanted * (1 - tolerance)) {
    throw RunError(
        fmt::format("the program performs {} FLOPs, but the mapped graph has {} and the workload {}",
                    performed, mapped, wanted));
  }
}

}  // namespace

void check(const Plan& plan) {
  if (plan.stages.empty()) {
    std::ranges::for_each(plan.graph.blocks, check_order);
  } else {
    check_stages(plan);
  }
  check_memories(plan);
  if (plan.program.main == none) return check_own_regions(plan);
  check_well_formed(plan.program);
  check_regions(plan);
  if (!plan.graph.runs.empty()) check_flops(plan);
}

}  // namespace dfsim
