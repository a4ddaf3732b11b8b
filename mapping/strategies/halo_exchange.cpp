// A stencil as one writes it in a wafer's SDK: each PE keeps a block of the domain, with all of its depth,
// and in each iteration swaps the block's edges with its four neighbours.
#include <fmt/format.h>

#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/lowering/builder.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim {
namespace {

struct Blocks {
  Count pes;
  Grid columns;  ///< Of one PE's block.
  Bytes bytes;   ///< On one PE: the block with its halo, before and after an iteration.
};

Blocks blocks_of(const Mapping& mapping) {
  const Stencil& stencil = *mapping.workload().as<Stencil>();
  const Count columns = ceil_div(ceil_div(stencil.elements, mapping.settings.dp), stencil.depth);
  const Count each = ceil_div(columns, mapping.system().pes());
  const auto side = static_cast<Count>(std::ceil(std::sqrt(real(each))));
  const Grid block{side, ceil_div(each, side)};
  return {
      ceil_div(columns, block.size()), block,
      size_of(Wide{2} * (block.x + 2) * (block.y + 2) * stencil.depth, mapping.workload().formats.precision)};
}

RoutineId iterations(ProgramBuilder& builder, const Blocks& blocks) {
  const Mapping& mapping = builder.mapping();
  const System& system = mapping.system();
  Stencil own = *mapping.workload().as<Stencil>();
  own.tile = blocks.columns;
  const Format format = mapping.workload().formats.precision;
  const Block block = stencil_graph(own, 1, format).blocks.front();
  Resource pe = builder.pe_group(system.pe.compute_unit, {0, 0, 1, 1});
  pe.ports = blocks.pes;
  pe.per_replica = true;
  const TaskId update = builder.placed({&block, {block.ops.data()}}, builder.add(pe));

  // The PEs are numbered row by row, so a neighbour is one or a row's length further on, or back.
  Routine routine{.name = "iterations", .axes = {{blocks.pes, 0}}};
  const Count row = std::min(system.pe.grid.x, blocks.pes);
  const std::array<std::pair<const char*, Count>, 4> neighbours{
      {{"east", 1}, {"west", blocks.pes - 1}, {"south", row}, {"north", blocks.pes - row}}};
  std::vector<TransferId> halos;
  for (const auto& [side, shift] : neighbours) {
    if (blocks.pes == 1) break;
    const Bytes edge = size_of((halos.size() < 2 ? blocks.columns.y : blocks.columns.x) * own.depth, format);
    // All wait for the slowest exchange, which goes round a dead link in three hops.
    const RegionRoute link{system.noc.link_bandwidth, system.noc.link_bandwidth,
                           system.faults.dead_links.empty() ? 1 : 3};
    halos.push_back(builder.add(builder.noc_route(fmt::format("halo {}", side), edge, link, blocks.pes)
                                    .deliver(routine.add_queue({"halo"}), shift)
                                    .done()));
  }
  Thread& thread = routine.threads.emplace_back(Thread{"stencil"});
  thread.repeat(own.iterations, [&] {
    for (const TransferId halo : halos) thread.send(halo, Until::left);
    for (QueueId queue = 0; queue < std::ssize(halos); ++queue) thread.receive(queue);
    thread.work(update);
  });
  return builder.add(std::move(routine));
}

}  // namespace

void passes::fit_blocks(Mapping& mapping) {
  const Blocks blocks = blocks_of(mapping);
  const Bytes room = mapping.system().pe.memory - mapping.system().pe.reserved;
  if (blocks.bytes > room) {
    throw DoesNotFit(fmt::format("sram of a {} needs {} for its block of {} but has {}.",
                                 mapping.system().pe.compute_unit, to_text(blocks.bytes),
                                 to_text(blocks.columns), to_text(room)));
  }
  mapping.residents.push_back({0, sram, "domain", blocks.bytes * blocks.pes});
}

StepRoutines exchange_halos(ProgramBuilder& builder) {
  const Mapping& mapping = builder.mapping();
  const Bytes domain = size_of(ceil_div(mapping.workload().as<Stencil>()->elements, mapping.settings.dp),
                               mapping.workload().formats.precision);
  Thread thread{"stencil"};
  thread.send(builder.add(builder.host_route("domain", domain).deliver().done()), Until::delivered);
  thread.call(iterations(builder, blocks_of(mapping)));
  thread.send(builder.add(builder.host_route("solution", domain, true).deliver().done()), Until::delivered);
  return {builder.add(Routine{.name = "stencil", .axes = {mapping.data_axis()}, .threads = {thread}})};
}

}  // namespace dfsim
