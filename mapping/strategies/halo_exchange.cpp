// A stencil as one writes it in a wafer's SDK: each PE keeps a block of the domain, with all of its depth. In
// each iteration it multicasts the block's edges as far as the stencil reaches, and uses those of others as
// they arrive.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/strategies/pe_work.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim {
namespace {

struct HaloOptions {
  std::optional<Grid> grid;
  Call call = Call::from_host;
};

struct Blocks {
  Count pes;
  Count row;     ///< The PEs side by side.
  Grid columns;  ///< Of one PE's block.
  Count slabs;   ///< The parts of its depth that are exchanged in turn, so that their halos fit.
  Count slab_depth;
  Bytes bytes;  ///< On one PE: the block before and after an iteration, and a slab's halo.
};

Bytes room_of_a_pe(const System& system) {
  return system.pe.memory - system.pe.reserved;
}

Blocks blocks_of(const Mapping& mapping) {
  const Stencil& stencil = *mapping.workload().as<Stencil>();
  const Format format = mapping.workload().formats.precision;
  const Grid grid = mapping.options<HaloOptions>().grid.value_or(mapping.system().pe.grid);
  const Count columns = ceil_div(ceil_div(stencil.elements, mapping.settings.dp), stencil.depth);
  const Count each = ceil_div(columns, std::min(grid.size(), mapping.system().pes()));
  const auto side = static_cast<Count>(std::ceil(std::sqrt(real(each))));
  const Grid block{side, ceil_div(each, side)};
  const Count pes = ceil_div(columns, block.size());

  const Bytes cells = size_of(Wide{2} * block.size() * stencil.depth, format);
  const Bytes halo = size_of(2 * stencil.radius * (block.x + block.y), format);
  const Wide deepest = (room_of_a_pe(mapping.system()) - cells).value() / halo.value();
  const Count slabs =
      ceil_div(stencil.depth, static_cast<Count>(std::clamp<Wide>(deepest, 1, stencil.depth)));
  const Count slab_depth = ceil_div(stencil.depth, slabs);
  return {pes, std::min(grid.x, pes), block, slabs, slab_depth, cells + halo * slab_depth};
}

/// The messages that go one way.
struct HaloSide {
  const char* name;
  Count shift;  ///< To the next PE, where they are numbered row by row.
  Count width;  ///< Of a block, that way.
};

/// All PEs send alike, so a PE's own link and ramp stand for those of the others on its message's way: it
/// crosses them once for each PE that it reaches.
TransferId multicast_edge(ProgramBuilder& builder, const Blocks& blocks, const HaloSide& side, Count reach,
                          Bytes edge, QueueId queue) {
  const Noc& noc = builder.system().noc;
  // All wait for the slowest exchange, which goes round a dead link in three hops.
  const Count hops = builder.system().faults.dead_links.empty() ? 1 : 3;
  const ResourceId out = own_links(builder, "ramp out", 0, blocks.pes);
  const ResourceId link = own_links(builder, fmt::format("link {}", side.name), hops, blocks.pes);
  const ResourceId in = own_links(builder, "ramp in", 0, blocks.pes);
  Route route(builder.program(), fmt::format("halo {}", side.name), edge);
  route.cross({.resource = out}, noc.ramp_latency);
  for (Count distance = 1; distance <= reach; ++distance) {
    const std::int32_t fork = route.cross({.resource = link}, noc.hop_latency * hops).last_link();
    route.cross({.resource = in}, noc.ramp_latency).deliver(queue, side.shift * distance % blocks.pes);
    route.go_back_to(fork);
  }
  return builder.add(route.done());
}

RoutineId iterations(ProgramBuilder& builder, const Blocks& blocks) {
  const Stencil& stencil = *builder.mapping().workload().as<Stencil>();
  const Format format = builder.mapping().workload().formats.precision;
  const ResourceId pes = single_pes(builder, blocks.pes);
  const Count cells = blocks.columns.size() * blocks.slab_depth;
  // A term is a multiplication and an addition. An instruction does either down the slab, or along the
  // block's row if that is longer.
  const auto weigh = [&](std::string name, Count terms, Count outputs) {
    const Count flops = 2 * terms;
    return pe_task(builder,
                   {.vector_flops = flops,
                    .sram = size_of(terms + outputs, format),
                    .instructions = ceil_div(flops, std::max(blocks.slab_depth, blocks.columns.x)),
                    .model_flops = real(flops)},
                   pes, std::move(name));
  };

  Routine routine{.name = "iterations", .axes = {{blocks.pes, 0}}};
  std::vector<HaloSide> sides{{"east", 1, blocks.columns.x},
                              {"west", blocks.pes - 1, blocks.columns.x},
                              {"south", blocks.row, blocks.columns.y},
                              {"north", blocks.pes - blocks.row, blocks.columns.y}};
  if (blocks.pes == 1) sides.clear();
  std::vector<TransferId> edges;
  std::vector<std::pair<QueueId, TaskId>> arrivals;
  Count own_terms = cells * stencil.points();
  for (const HaloSide& side : sides) {
    const Count face = cells / side.width;
    const Count reach = ceil_div(stencil.radius, side.width);
    const QueueId queue = routine.add_queue({fmt::format("halo {}", side.name)});
    const Bytes edge = size_of(face * std::min(stencil.radius, side.width), format);
    edges.push_back(multicast_edge(builder, blocks, side, reach, edge, queue));
    Count terms = 0;
    for (Count distance = 1; distance <= stencil.radius; ++distance)
      terms += face * std::min(distance, side.width);
    own_terms -= terms / reach * reach;
    arrivals.insert(arrivals.end(), reach,
                    {queue, weigh(fmt::format("terms of halo {}", side.name), terms / reach, 0)});
  }
  const TaskId own = weigh("own terms", own_terms, cells);
  Thread& thread = routine.threads.emplace_back(Thread{"stencil"});
  thread.repeat(stencil.iterations * blocks.slabs, [&] {
    for (const TransferId edge : edges) {
      builder.start_exchange(thread, pes);
      thread.send(edge, builder.system().pe.overlaps_noc ? Until::posted : Until::delivered);
    }
    thread.work(own);
    for (const auto& [queue, task] : arrivals) {
      thread.receive(queue);
      thread.work(task);
    }
  });
  return builder.add(std::move(routine));
}

void fit_blocks(Mapping& mapping) {
  const Blocks blocks = blocks_of(mapping);
  const Bytes room = room_of_a_pe(mapping.system());
  if (blocks.bytes > room) {
    throw DoesNotFit(fmt::format("sram of a {} needs {} for its block of {} but has {}.",
                                 mapping.system().pe.compute_unit, to_text(blocks.bytes),
                                 to_text(blocks.columns), to_text(room)));
  }
  mapping.residents.push_back({0, sram, "domain", blocks.bytes * blocks.pes});
}

StepRoutines exchange_halos(ProgramBuilder& builder) {
  const Mapping& mapping = builder.mapping();
  const Call call = mapping.options<HaloOptions>().call;
  const Bytes domain = size_of(ceil_div(mapping.workload().as<Stencil>()->elements, mapping.settings.dp),
                               mapping.workload().formats.precision);
  Thread thread{"stencil"};
  const auto copy = [&](const char* name, bool to_host) {
    if (call != Call::resident)
      thread.send(builder.add(builder.host_route(name, domain, to_host).deliver().done()), Until::delivered);
  };
  if (call == Call::first) builder.compile(thread, 1);
  copy("domain", false);
  thread.call(iterations(builder, blocks_of(mapping)));
  copy("solution", true);
  return {builder.add(Routine{.name = "stencil", .axes = {mapping.data_axis()}, .threads = {thread}})};
}

std::any read_halo_options(Reader& in, const Settings& /*shared*/) {
  return HaloOptions{.grid = in.has("grid") ? std::optional(in.grid("grid")) : std::nullopt,
                     .call = in.has("call") ? in.choice<Call>("call") : Call::from_host};
}

std::vector<Knob> halo_knobs(const Job& job, const Settings& settings) {
  if (const std::optional<Grid> grid = std::any_cast<const HaloOptions&>(settings.options).grid)
    check_grid(*grid, job.system);
  return {{"grid"}, {"call", {{"from-host"}}}};
}

}  // namespace

Strategy halo_strategy() {
  return {.name = "halo-exchange",
          .tensor_parallel = false,
          .pipeline_parallel = false,
          .read_options = read_halo_options,
          .knobs = halo_knobs,
          .passes = {{"fit-blocks", fit_blocks}},
          .lower = exchange_halos};
}

}  // namespace dfsim
