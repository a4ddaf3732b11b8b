#include "mapping/strategies/mesh/square_routines.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace dfsim {
namespace {

/// A line of PEs in about as many groups as each has members. The last group may be short, and is timed as
/// the others.
struct LineGroups {
  explicit LineGroups(Count length)
      : members(static_cast<Count>(std::ceil(std::sqrt(real(length))))), count(ceil_div(length, members)) {}
  Count members;
  Count count;
};

Bytes bytes_of(const Mapping& mapping, LineReduction reduction) {
  return size_of(reduction.elements, mapping.workload().formats.accumulate);
}

Seconds on_a_link(const System& system, Bytes bytes) {
  return bytes / (system.noc.link_bandwidth * system.noc.efficiency);
}

/// How long partial sums take to stream through a PE that adds its own.
Seconds adding_time(const Mapping& mapping, const CostModel& costs, LineReduction reduction) {
  const Bytes bytes = bytes_of(mapping, reduction);
  return std::max(on_a_link(mapping.system(), bytes),
                  pe_time(mapping.system(), costs, {.vector_flops = reduction.elements, .sram = bytes}));
}

/// The delay of their first word: a ramp down, an add and a ramp up.
Seconds visit_latency(const System& system) {
  return system.noc.ramp_latency * 2 + system.pe.instruction_start;
}

/// A ring is folded into a mesh's line by going out over every other PE and back over the rest.
Count ring_hops(const System& system) {
  return system.noc.topology == NocTopology::mesh ? 2 : 1;
}

}  // namespace

SquareRoutines::SquareRoutines(ProgramBuilder& builder)
    : builder_(&builder), grid_(square_of(builder.mapping())), pes_(single_pes(builder, grid_.size())) {}

RoutineId SquareRoutines::kernel(const Block& ops) {
  const Mapping& mapping = builder_->mapping();
  const Op& op = ops.ops.front();
  Routine routine{.name = ops.name + "." + op.name, .threads = {{"square"}}};
  for (const MeshPhase& phase : phases_of(mapping, ops, op, grid_))
    add_phase(routine.threads[0], phase, phase.name.empty() ? routine.name : routine.name + "." + phase.name);
  if (MemoryTraffic traffic = traffic_of(mapping, ops, {&op}, Operands::blocked); !traffic.empty()) {
    const Op loading{.name = op.name + ".operands"};
    routine.threads.emplace_back(Thread{"operands"})
        .work(builder_->placed(
            {.block = &ops, .ops = {&loading}, .pes = grid_.size(), .traffic = std::move(traffic)},
            builder_->resource({.name = "loaders", .cause = Cause::memory})));
  }
  return builder_->add(std::move(routine));
}

void SquareRoutines::add_phase(Thread& thread, const MeshPhase& phase, const std::string& name) {
  const TaskId work = pe_task(*builder_, phase.work, pes_, name);
  if (std::holds_alternative<BlockShifts>(phase.exchange)) return thread.call(cannon(phase, work, name));
  const auto* reduction = std::get_if<LineReduction>(&phase.exchange);
  const bool reduces = reduction != nullptr && length_of(reduction->line, grid_) > 1;
  Thread each{name};
  each.work(work);
  // A PE takes part in a chain and in the multicast.
  each.repeat(reduces ? 2 : 0, [&] { builder_->start_exchange(each, pes_); });
  const RoutineId local = on_each_pe(std::move(each));
  const RoutineId sums = reduces ? all_reduce(*reduction) : none;
  thread.repeat(phase.times, [&] {
    thread.call(local);
    if (reduces) thread.call(sums);
  });
}

RoutineId SquareRoutines::on_each_pe(Thread thread, std::vector<Queue> queues) {
  return builder_->add(Routine{.name = thread.name + " on a PE",
                               .axes = {{grid_.size(), 0}},
                               .threads = {std::move(thread)},
                               .queues = std::move(queues)});
}

/// The PEs are numbered row by row, so the next one of a ring is one or a row's length further on. Both
/// blocks pass the same ramp.
RoutineId SquareRoutines::cannon(const MeshPhase& phase, TaskId work, const std::string& name) {
  const System& system = builder_->system();
  const auto& blocks = std::get<BlockShifts>(phase.exchange);
  std::vector<Queue> queues;
  std::vector<TransferId> shifts;
  for (const Line line : {Line::row, Line::column}) {
    if (length_of(line, grid_) == 1) continue;
    const bool is_left = line == Line::row;
    const Count hops = ring_hops(system);
    Route route(builder_->program(), is_left ? "left block" : "right block",
                is_left ? blocks.left : blocks.right);
    route.cross({.resource = own_links(*builder_, "ramp", 0, grid_.size())}, system.noc.ramp_latency * 2)
        .cross({.resource = own_links(*builder_, fmt::format("{} ring", name_of(line)), hops, grid_.size())},
               system.noc.hop_latency * hops)
        .deliver(static_cast<QueueId>(queues.size()), is_left ? 1 : grid_.x);
    shifts.push_back(builder_->add(route.done()));
    queues.push_back({builder_->program().transfers.back().name});
  }
  Thread thread{name};
  const auto step = [&](bool multiplies) {
    for (const TransferId shift : shifts) {
      builder_->start_exchange(thread, pes_);
      thread.send(shift, system.pe.overlaps_noc || !multiplies ? Until::posted : Until::delivered);
    }
    if (multiplies) thread.work(work);
    for (QueueId queue = 0; queue < std::ssize(queues); ++queue) thread.receive(queue);
  };
  // The blocks are skewed first, the shorter way round each ring.
  thread.repeat(phase.times / 2, [&] { step(false); });
  thread.repeat(phase.times, [&] { step(true); });
  return on_each_pe(std::move(thread), std::move(queues));
}

RoutineId SquareRoutines::all_reduce(LineReduction reduction) {
  const auto [routine, is_new] = reductions_.try_emplace(reduction);
  if (!is_new) return routine->second;
  const Count length = length_of(reduction.line, grid_);
  const Count lines = grid_.size() / length;
  const LineGroups groups(length);
  Thread thread{fmt::format("all-reduce of {} along each {}", reduction.elements, name_of(reduction.line))};
  thread.call(chain_inward(reduction, "group", groups.members, 1, lines * groups.count));
  if (groups.count > 1) thread.call(chain_inward(reduction, "roots", groups.count, groups.members, lines));
  thread.call(multicast(reduction,
                        std::min((groups.count - 1) / 2 * groups.members + groups.members / 2, length - 1)));
  return routine->second = builder_->add(Routine{.name = thread.name, .threads = {thread}});
}

/// The two outermost members each send their sums towards the middle. Those stream through every member on
/// the way, and the root takes one chain after the other.
RoutineId SquareRoutines::chain_inward(LineReduction reduction, const std::string& level, Count members,
                                       Count spacing, Count copies) {
  const System& system = builder_->system();
  const Seconds adding = adding_time(builder_->mapping(), builder_->costs(), reduction);
  const Count hops = hops_along(system, spacing);
  const std::string name = fmt::format("{} {}", name_of(reduction.line), level);
  Routine routine{.name = "sums of " + name, .axes = {{copies, 0}}, .threads = {{"root"}}};
  const QueueId arrived = routine.add_queue({"partial sums"});
  const Count root = members / 2;
  for (const Count end : {Count{0}, members - 1}) {
    if (end == root) continue;
    Route route(builder_->program(), routine.name, bytes_of(builder_->mapping(), reduction));
    for (Count member = end; member != root;) {
      route.cross(
          {.resource = own_links(*builder_, fmt::format("{}: link from {}", name, member), hops, copies)},
          system.noc.hop_latency * hops);
      member += end < root ? 1 : -1;
      route.cross({.resource = own_links(*builder_, fmt::format("{}: ramp of {}", name, member), 0, copies)},
                  visit_latency(system), adding);
    }
    routine.threads.emplace_back(Thread{"end of a chain"})
        .send(builder_->add(route.deliver(arrived).done()), Until::posted);
    routine.threads[0].receive(arrived);
  }
  return builder_->add(std::move(routine));
}

/// The routers hand it to each PE that it passes, so the ends of the line have it last.
RoutineId SquareRoutines::multicast(LineReduction reduction, Count root) {
  const System& system = builder_->system();
  const Count length = length_of(reduction.line, grid_);
  const Count lines = grid_.size() / length;
  Thread thread{fmt::format("multicast along a {}", name_of(reduction.line))};
  Route route(builder_->program(), thread.name, bytes_of(builder_->mapping(), reduction));
  for (const Count end : {Count{0}, length - 1}) {
    if (end == root) continue;
    const Count hops = hops_along(system, std::abs(end - root));
    route.go_back_to(none);
    route
        .cross({.resource = own_links(*builder_, fmt::format("{}: links to {}", name_of(reduction.line), end),
                                      hops, lines)},
               system.noc.hop_latency * hops + system.noc.ramp_latency * 2)
        .deliver();
  }
  thread.send(builder_->add(route.done()), Until::posted);
  return builder_->add(Routine{.name = thread.name, .axes = {{lines, 0}}, .threads = {thread}});
}

RoutineId SquareRoutines::hand_over(Bytes bytes) {
  const auto [routine, is_new] = hand_overs_.try_emplace(bytes);
  if (!is_new) return routine->second;
  const Noc& noc = builder_->system().noc;
  const Count hops = hops_along(builder_->system(), grid_.x);
  Thread thread{"activations to the next square"};
  Route route(builder_->program(), thread.name, ceil_div(bytes, grid_.y));
  route.cross({.resource = own_links(*builder_, "row: links to the next square", hops, grid_.y)},
              noc.hop_latency * hops + noc.ramp_latency * 2);
  thread.send(builder_->add(route.deliver().done()), Until::delivered);
  return routine->second = builder_->add(Routine{.name = thread.name,
                                                 .axes = {{grid_.y, 0}, builder_->mapping().tensor_axis()},
                                                 .threads = {thread}});
}

Seconds estimate_time(const Mapping& mapping, const CostModel& costs, const MeshPhase& phase, Grid grid) {
  const System& system = mapping.system();
  const Seconds start = system.software.kernels.exchange_time * 2;
  const Seconds work = pe_time(system, costs, phase.work);
  if (const auto* blocks = std::get_if<BlockShifts>(&phase.exchange)) {
    const Seconds flight = system.noc.ramp_latency * 2 + system.noc.hop_latency * ring_hops(system);
    // The left block travels while the right one's shift is set up.
    const Seconds moving =
        flight + std::max(on_a_link(system, blocks->right), on_a_link(system, blocks->left + blocks->right) -
                                                                system.software.kernels.exchange_time);
    return (start + moving) * (phase.times / 2) + (start + std::max(work, moving)) * phase.times;
  }
  const auto* reduction = std::get_if<LineReduction>(&phase.exchange);
  if (reduction == nullptr || length_of(reduction->line, grid) == 1) return work * phase.times;
  const Count length = length_of(reduction->line, grid);
  const LineGroups groups(length);
  return (work + start + system.noc.hop_latency * hops_along(system, length) +
          visit_latency(system) * (groups.members / 2 + groups.count / 2) +
          adding_time(mapping, costs, *reduction) * 4 + on_a_link(system, bytes_of(mapping, *reduction))) *
         phase.times;
}

}  // namespace dfsim
