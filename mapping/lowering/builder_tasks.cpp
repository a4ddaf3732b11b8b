// How a ProgramBuilder turns operators into tasks.
#include <algorithm>
#include <cmath>
#include <utility>

#include "mapping/lowering/builder.h"
#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

void raise_roofline(Task& task, Cause cause, double seconds) {
  // Rounding up must not lift the bound above the time.
  const Ticks floor = std::max<Ticks>(to_ticks(Seconds(seconds)) - 1, 0);
  if (floor > task.roofline.total()) task.roofline = TimeByCause::of(cause, floor);
}

void wait_for_memory(Task& task, Ticks time) {
  if (time > task.time.total()) task.time = TimeByCause::of(Cause::memory, time);
}

/// The least time in which an operator can collect its KV cache from off the chip.
Seconds cache_gather_time(const Mapping& mapping, const Block& block, const Op& op) {
  const TierId tier = mapping.settings.cache_in;
  if (tier == sram || mapping.system().tiers[tier].cache_efficiency == 1) return {};
  const MemoryTier& memory = mapping.system().tiers[tier];
  Bytes bytes;
  for (const Access& read : op.reads) bytes += block.role(read) == Role::cache ? block.bytes(read) : Bytes();
  return bytes / (memory.bandwidth * (memory.efficiency * memory.cache_efficiency));
}

/// How long the products among `ops` take to write their outputs off the chip.
Seconds epilogue_time(const Mapping& mapping, const Block& ops) {
  Seconds time;
  for (const Op& op : ops.ops) {
    if (op.kind != OpKind::matmul) continue;
    for (const Access& write : op.writes) {
      const Role role = ops.role(write);
      const TierId tier = mapping.tier_of(role);
      if (tier == sram) continue;
      const MemoryTier& memory = mapping.system().tiers[tier];
      // A gradient is added to the sum so far, which has to be read first.
      time += ops.bytes(write) * (role == Role::gradient ? 2 : 1) / (memory.bandwidth * memory.efficiency);
    }
  }
  return time;
}

Bytes bytes_touched(const Block& ops) {
  Bytes bytes;
  for (const Op& op : ops.ops) {
    for (const Access& read : op.reads) bytes += ops.bytes(read);
    for (const Access& write : op.writes) bytes += ops.bytes(write);
  }
  return bytes;
}

}  // namespace

/// The work on the chip, without its off-chip traffic.
Task ProgramBuilder::compute(const PlacedOps& work) const {
  const Block& block = *work.block;
  const Op& first = *work.ops.front();
  Task task{.name = block.name + "." + first.name, .kind = std::string(name_of(first.kind))};
  const double part = 1 / real(work.slices);
  const Faults& faults = system().faults;
  const double pace = slowdown_ * (work.has_slow_pe.value_or(!faults.slow_pes.empty()) ? faults.slowdown : 1);
  double flops = 0;
  double byte_hops = 0;
  for (const Op* op : work.ops) {
    OpCost cost = costs_.of(block, *op, work.pes, work.experts_apart);
    cost.memory = std::max(cost.memory, cache_gather_time(*mapping_, block, *op));
    const std::array<Seconds, cause_count> elapsed = costs_.elapsed(cost);
    for (std::size_t cause = 0; cause < cause_count; ++cause)
      task.time.parts[cause] += to_ticks(elapsed[cause] * (part * pace));
    if (task.time.total() > max_ticks) reject_too_long();
    flops += cost.flops * part;
    byte_hops += cost.noc_byte_hops * part;
    task.sram_bytes += cost.sram_bytes * part;
    task.model_flops += op->model_flops().real() * op->share * part;
    task.executed_flops += (cost.flops - op->vector_flops().real() * op->share) * part;
    task.pes = std::max(task.pes, cost.pes);
    if (op != &first) task.name += "+" + op->name;
  }
  raise_roofline(task, Cause::compute, flops / (costs_.peak() * work.pes).real());
  task.compute_floor = task.roofline.total();
  raise_roofline(task, Cause::memory, task.sram_bytes / (system().pe.memory_bandwidth * work.pes).real());
  if (const std::optional<Power>& power = system().power) {
    const double width = bytes_per_element(mapping_->workload().formats.precision) / 2;
    task.energy =
        power->flop * (flops * width) + power->sram_byte * task.sram_bytes + power->noc_byte * byte_hops;
  }
  return task;
}

void ProgramBuilder::add_streams(Task& task, const MemoryTraffic& traffic) {
  for (const auto& [tier, moved] : traffic) {
    const MemoryTier& memory = system().tiers[tier];
    const auto stream = [&, tier = tier](double bytes, bool writes) {
      if (bytes > 0)
        task.streams.push_back(
            add(memory_route(tier, Bytes(static_cast<Wide>(std::ceil(bytes))), writes).deliver().done()));
    };
    stream(memory.duplex ? moved.read : moved.read + moved.written, false);
    if (memory.duplex) stream(moved.written, true);
    raise_roofline(task, Cause::memory, moved.on_a_channel(memory) / memory.bandwidth.real());
  }
}

Task ProgramBuilder::launched(const Block& ops) {
  const Op& first = ops.ops.front();
  if (const TierId weights = mapping_->settings.weights_in;
      first.phase == Phase::update && system().applies_updates(weights)) {
    const MemoryTier& memory = system().tiers[weights];
    return {.name = ops.name + "." + first.name,
            .kind = "update",
            .resource = resource({.name = memory.name + " optimiser", .cause = Cause::memory}),
            .time = TimeByCause::of(Cause::memory, to_ticks(bytes_touched(ops) / memory.update_bandwidth))};
  }
  const PlacedOps work{&ops, all_ops(ops), system().pes()};
  Task task = compute(work);
  const Grid grid = system().pe.grid;
  task.resource = resource(pe_group(system().pe.compute_unit + "s", {0, 0, grid.x, grid.y}));
  task.launch = TimeByCause::of(Cause::latency, to_ticks(system().overhead.kernel));
  if (!system().pe.overlaps_output) task.time[Cause::memory] += to_ticks(epilogue_time(*mapping_, ops));
  add_streams(task, traffic_of(*mapping_, ops, work.ops, Operands::blocked));
  return task;
}

TaskId ProgramBuilder::kernel(const Block& ops) {
  return program_.add(launched(ops));
}

ProgramBuilder::ScheduledKernel ProgramBuilder::scheduled_kernel(const Block& ops,
                                                                 std::optional<ResourceId> unit) {
  Task task = launched(ops);
  task.resource = unit.value_or(task.resource);
  Ticks streaming = 0;
  for (const TransferId id : std::exchange(task.streams, {})) {
    const Transfer& stream = program_.transfers[id];
    streaming += uncontended_time(stream);
    for (const Hop& hop : stream.hops) {
      if (hop.resource != none) task.reserved_bytes.emplace_back(hop.resource, stream.bytes.real());
    }
  }
  wait_for_memory(task, streaming);

  const Bandwidth bandwidth = system().bandwidth(sram);
  const Ticks reading =
      streaming > 0 ? task.time.total() : to_ticks(Seconds(task.sram_bytes / bandwidth.real()));
  Task operands{.name = task.name + ".operands",
                .kind = "memory",
                .resource = resource({.name = "memory slices", .cause = Cause::memory, .peak = bandwidth}),
                .time = TimeByCause::of(Cause::memory, std::min(reading, task.time.total())),
                .sram_bytes = std::exchange(task.sram_bytes, 0)};
  return {program_.add(std::move(task)), program_.add(std::move(operands))};
}

TaskId ProgramBuilder::placed(const PlacedOps& work, ResourceId pes, std::string name) {
  Task task = compute(work);
  if (!name.empty()) task.name = std::move(name);
  task.resource = pes;
  task.pes = work.pes;
  task.model_flops = work.model_flops.value_or(task.model_flops);
  if (work.model_flops) task.executed_flops = std::min(task.executed_flops, *work.model_flops);
  task.time[Cause::latency] += std::max<Ticks>(
      to_ticks(system().compiler.token_interval * work.section_tokens) - task.time.total(), 0);

  // The PEs have the memory that is stacked over them to themselves, and share that at the edge with all.
  MemoryTraffic at_the_edge = work.traffic;
  for (const auto& [tier, moved] : work.traffic) {
    if (!system().lies_on_pes(tier)) continue;
    task.reserved_bytes.emplace_back(channel(tier, false), moved.read + moved.written);
    at_the_edge.erase(tier);
  }
  add_streams(task, at_the_edge);
  const double busy = work.experts_apart ? work.ops.front()->busy_share() : 1;
  wait_for_memory(task, to_ticks(stacked_time(work.traffic, system(), busy * real(work.pes))));
  return program_.add(std::move(task));
}

TaskId ProgramBuilder::alike(TaskId task, ResourceId pes, std::string name) {
  Task copy = program_.tasks[task];
  if (!name.empty()) copy.name = std::move(name);
  copy.resource = pes;
  return program_.add(std::move(copy));
}

}  // namespace dfsim
