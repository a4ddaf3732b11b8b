#include "mapping/strategies/pe_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
namespace {

Block as_block(const PeWork& work) {
  Block block;
  const TensorId bytes = block.add({.elements = work.sram.value(), .format = Format::int8});
  block.ops.push_back({.kind = work.products.empty() ? OpKind::pointwise : OpKind::matmul,
                       .products = work.products,
                       .elements = work.vector_flops,
                       .flops_per_element = 1,
                       .reads = {block.whole(bytes)}});
  return block;
}

}  // namespace

ResourceId single_pes(ProgramBuilder& builder, Count count) {
  Resource pe = builder.pe_group(builder.system().pe.compute_unit, {0, 0, 1, 1});
  pe.ports = count;
  pe.per_replica = true;
  return builder.resource(pe);
}

TaskId pe_task(ProgramBuilder& builder, const PeWork& work, ResourceId pes, std::string name) {
  const Block block = as_block(work);
  return builder.placed({.block = &block,
                         .ops = all_ops(block),
                         .slices = work.slices,
                         .instructions = ceil_div(work.instructions, work.slices),
                         .model_flops = work.model_flops / real(work.slices)},
                        pes, std::move(name));
}

Seconds pe_time(const System& system, const CostModel& costs, const PeWork& work) {
  const Block block = as_block(work);
  return (costs.total(costs.of(block, block.ops[0], 1)) + system.pe.instruction_start * work.instructions) *
         (1 / real(work.slices));
}

Count hops_along(const System& system, Count distance) {
  return system.noc.topology == NocTopology::crossbar ? std::min<Count>(distance, 1) : distance;
}

ResourceId own_links(ProgramBuilder& builder, std::string name, Count hops, Count copies) {
  const System& system = builder.system();
  return builder.resource({.name = std::move(name),
                           .cause = Cause::noc,
                           .ports = copies,
                           .per_replica = true,
                           .bandwidth = system.noc.link_bandwidth * system.noc.efficiency,
                           .peak = system.noc.link_bandwidth,
                           .energy = system.power ? system.power->noc_byte * hops : Joules()});
}

void check_grid(Grid grid, const System& system) {
  if (grid.x > system.pe.grid.x || grid.y > system.pe.grid.y) {
    throw InputError(fmt::format("mapping.grid = {}: the grid of {} is {}", to_text(grid), system.name,
                                 to_text(system.pe.grid)));
  }
}

}  // namespace dfsim
