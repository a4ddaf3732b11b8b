// A stencil as one writes it in a wafer's SDK: each PE keeps a block of the domain, with all of its depth,
// and in each iteration swaps the block's edges with its four neighbours.
#include <fmt/format.h>

#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/lowering/builder.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim::passes {
namespace {

struct Blocks {
  Count pes;
  Grid columns;  ///< Of one PE's block.
  Bytes bytes;   ///< On one PE: the block with its halo, before and after an iteration.
};

Blocks blocks_of(const Plan& plan) {
  const Stencil& stencil = plan.workload().stencil;
  const Count columns = ceil_div(ceil_div(stencil.elements, plan.settings.dp), stencil.depth);
  const Count each = ceil_div(columns, plan.system().pes());
  const auto side = static_cast<Count>(std::ceil(std::sqrt(real(each))));
  const Grid block{side, ceil_div(each, side)};
  return {
      ceil_div(columns, block.size()), block,
      size_of(Wide{2} * (block.x + 2) * (block.y + 2) * stencil.depth, plan.workload().formats.precision)};
}

RoutineId iterations(Machine& machine, const Blocks& blocks) {
  Plan& plan = machine.plan();
  const System& system = plan.system();
  Stencil own = plan.workload().stencil;
  own.tile = blocks.columns;
  const Format format = plan.workload().formats.precision;
  const Block block = stencil_graph(own, 1, format).blocks.front();
  Task task = machine.placed(block, {block.ops.data()}, 1, 1, !system.faults.slow_pes.empty());
  Resource pe = machine.region(system.pe.compute_unit, {0, 0, 1, 1});
  pe.ports = blocks.pes;
  pe.per_replica = true;
  task.resource = plan.program.add(pe);
  const TaskId update = plan.program.add(std::move(task));

  // The PEs are numbered row by row, so a neighbour is one or a row's length further on, or back.
  Routine routine{.name = "iterations", .axes = {{blocks.pes, 0}}};
  const Count row = std::min(system.pe.grid.x, blocks.pes);
  const std::array<std::pair<const char*, Count>, 4> neighbours{
      {{"east", 1}, {"west", blocks.pes - 1}, {"south", row}, {"north", blocks.pes - row}}};
  std::vector<TransferId> halos;
  for (const auto& [side, shift] : neighbours) {
    if (blocks.pes == 1) break;
    const ResourceId link =
        plan.program.add(Resource{.name = fmt::format("noc {}", side),
                                  .cause = Cause::noc,
                                  .ports = blocks.pes,
                                  .per_replica = true,
                                  .bandwidth = system.noc.link_bandwidth,
                                  .peak = system.noc.link_bandwidth,
                                  .energy = system.power ? system.power->noc_byte : Joules()});
    const Bytes edge = size_of((halos.size() < 2 ? blocks.columns.y : blocks.columns.x) * own.depth, format);
    // All wait for the slowest exchange, which goes round a dead link in three hops.
    const Seconds latency =
        system.noc.hop_latency * (system.faults.dead_links.empty() ? 1 : 3) + system.noc.ramp_latency * 2;
    halos.push_back(plan.program.add(Route(plan.program, "halo", edge)
                                         .cross({.resource = link}, latency)
                                         .deliver(routine.add_queue({"halo"}), shift)
                                         .done()));
  }
  Lane& lane = routine.lanes.emplace_back(Lane{"stencil"});
  lane.repeat(own.iterations, [&] {
    for (const TransferId halo : halos) lane.send(halo, Until::left);
    for (QueueId queue = 0; queue < std::ssize(halos); ++queue) lane.receive(queue);
    lane.work(update);
  });
  return plan.program.add(std::move(routine));
}

}  // namespace

void fit_blocks(Plan& plan) {
  const Blocks blocks = blocks_of(plan);
  const Bytes room = plan.system().pe.memory - plan.system().pe.reserved;
  if (blocks.bytes > room) {
    throw DoesNotFit(fmt::format("sram of a {} needs {} for its block of {} but has {}.",
                                 plan.system().pe.compute_unit, to_text(blocks.bytes),
                                 to_text(blocks.columns), to_text(room)));
  }
  plan.program.residents.push_back({0, sram, "domain", blocks.bytes * blocks.pes});
}

void exchange_halos(Plan& plan) {
  Machine machine(plan);
  const Bytes domain = size_of(ceil_div(plan.workload().stencil.elements, plan.settings.dp),
                               plan.workload().formats.precision);
  Lane lane{"stencil"};
  lane.send(plan.program.add(machine.host_route("domain", domain).deliver().done()), Until::delivered);
  lane.call(iterations(machine, blocks_of(plan)));
  lane.send(plan.program.add(machine.host_route("solution", domain, true).deliver().done()),
            Until::delivered);
  plan.program.main =
      plan.program.add(Routine{.name = "stencil", .axes = {plan.data_axis()}, .lanes = {lane}});
}

}  // namespace dfsim::passes
