#include "mapping/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.h"
#include "graph/ir/dependencies.h"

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

void check_stages(const Mapping& mapping) {
  double placed = 0;
  for (const Stage& stage : mapping.stages) {
    for (const Segment& segment : stage.segments) {
      placed += real(segment.repeat) *
                (real(segment.to.op - segment.from.op) + segment.to.fraction - segment.from.fraction);
    }
  }
  const double ops = real(mapping.graph.origins());
  if (std::abs(placed - ops) > tolerance * ops)
    throw RunError(fmt::format("the stages hold {} of {} operators", placed, ops));
}

void check_memories(const std::vector<Resident>& residents, const Mapping& mapping) {
  std::map<std::pair<Count, TierId>, Bytes> used;
  for (const Resident& resident : residents) {
    const Bytes held = used[{resident.chip, resident.tier}] += resident.bytes;
    if (held > mapping.system().capacity(resident.tier)) {
      throw RunError(
          fmt::format("{} on chip {} is overfull", mapping.system().tier_name(resident.tier), resident.chip));
    }
  }
}

void check_regions(const Program& program, const Mapping& mapping) {
  const Grid grid = mapping.system().pe.grid;
  for (const Resource& resource : program.resources) {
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
void check_flops(const Program& program, const Mapping& mapping) {
  const Settings& settings = mapping.settings;
  const double mapped =
      mapping.graph.model_flops().real() *
      real(mapping.micro_batches() * settings.data_ways() * settings.tp * settings.replicas);
  const double performed = model_flops(program);
  // No share of a ragged batch need be the fullest in every operator.
  const auto* step = mapping.workload().as<Transformer>();
  const bool ragged = step != nullptr && step->batch.groups.size() > 1;
  const double wanted = ragged ? 0 : build_graph(mapping.workload()).model_flops().real();
  if (std::abs(performed - mapped) > 1e-6 * mapped || performed < wanted * (1 - tolerance)) {
    throw RunError(
        fmt::format("the program performs {} FLOPs, but the mapped graph has {} and the workload {}",
                    performed, mapped, wanted));
  }
}

}  // namespace

void check(const Mapping& mapping) {
  if (mapping.stages.empty()) {
    std::ranges::for_each(mapping.graph.blocks, check_order);
  } else {
    check_stages(mapping);
  }
  check_memories(mapping.residents, mapping);
}

void check(const Program& program, const Mapping& mapping) {
  check_well_formed(program);
  check_memories(program.residents, mapping);
  check_regions(program, mapping);
  if (!mapping.graph.runs.empty()) check_flops(program, mapping);
}

}  // namespace dfsim
