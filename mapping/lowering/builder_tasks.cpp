// How a Machine turns operators into tasks.
#include <algorithm>
#include <cmath>

#include "mapping/lowering/builder.h"

namespace dfsim {
namespace {

Bytes whole_bytes(double bytes) {
  return Bytes(static_cast<Wide>(std::ceil(bytes)));
}

Ticks floor_ticks(double seconds) {
  return std::max<Ticks>(to_ticks(Seconds(seconds)) - 1, 0);
}

void raise_roofline(Task& task, Cause cause, double seconds) {
  if (floor_ticks(seconds) > task.roofline.total())
    task.roofline = TimeByCause::of(cause, floor_ticks(seconds));
}

}  // namespace

Seconds Machine::gathering(const Block& block, const Op& op) const {
  const TierId tier = plan_->settings.place.kv;
  if (tier == sram || system().tiers[tier].cache_efficiency == 1) return {};
  const MemoryTier& memory = system().tiers[tier];
  Bytes bytes;
  for (const Access& read : op.reads) bytes += block.role(read) == Role::cache ? block.bytes(read) : Bytes();
  return bytes / (memory.bandwidth * (memory.efficiency * memory.cache_efficiency));
}

Task Machine::placed(const Block& block, const std::vector<const Op*>& ops, Count pes, Count slices,
                     std::optional<bool> has_slow_pe) const {
  Task task{.name = block.name + "." + ops.front()->name, .kind = std::string(name_of(ops.front()->kind))};
  const double part = 1 / real(slices);
  const double pace =
      slowdown_ * (has_slow_pe.value_or(!system().faults.slow_pes.empty()) ? system().faults.slowdown : 1);
  double flops = 0;
  double byte_hops = 0;
  for (const Op* op : ops) {
    OpCost cost = costs_.of(block, *op, pes);
    cost.memory = std::max(cost.memory, gathering(block, *op));
    const std::array<Seconds, cause_count> elapsed = costs_.elapsed(cost);
    for (std::size_t cause = 0; cause < cause_count; ++cause)
      task.time.parts[cause] += to_ticks(elapsed[cause] * (part * pace));
    if (task.time.total() > max_ticks) reject_too_long();
    flops += cost.flops * part;
    byte_hops += cost.noc_byte_hops * part;
    task.sram_bytes += cost.sram_bytes * part;
    task.model_flops += op->model_flops().real() * op->share * part;
    task.pes = std::max(task.pes, cost.pes);
    if (op != ops.front()) task.name += "+" + op->name;
  }
  raise_roofline(task, Cause::compute, flops / (costs_.peak() * pes).real());
  task.compute_floor = task.roofline.total();
  raise_roofline(task, Cause::memory, task.sram_bytes / (system().pe.memory_bandwidth * pes).real());
  if (const std::optional<Power>& power = system().power) {
    const double width = bytes_per_element(plan_->workload().formats.precision) / 2;
    task.energy =
        power->flop * (flops * width) + power->sram_byte * task.sram_bytes + power->noc_byte * byte_hops;
  }
  return task;
}

std::map<TierId, Traffic> Machine::traffic(const Block& ops, bool blocked) const {
  const Placement& place = plan_->settings.place;
  std::map<TierId, Traffic> moved;
  std::vector<bool> on_chip(ops.tensors.size());
  for (const Op& op : ops.ops) {
    for (std::size_t index = 0; index < op.reads.size(); ++index) {
      const Access& read = op.reads[index];
      const Role role = ops.role(read);
      const TierId tier = place.of(role);
      // A memory that applies the updates also sums the gradients, so they are never read back.
      if (tier == sram || on_chip[read.tensor] ||
          (role == Role::gradient && system().tiers[tier].update_bandwidth))
        continue;
      moved[tier].read += ops.bytes(read).real() *
                          (blocked && place.activations != sram ? costs_.fetches(ops, op, index) : 1);
      on_chip[read.tensor] = role == Role::activation && read.elements == ops.tensors[read.tensor].elements;
    }
    for (const Access& write : op.writes) {
      const Tensor& tensor = ops.tensors[write.tensor];
      const TierId tier = place.of(tensor.role);
      on_chip[write.tensor] = tensor.role == Role::activation;
      if (tier != sram && (tensor.escapes || tensor.role != Role::activation))
        moved[tier].written += ops.bytes(write).real();
    }
  }
  return moved;
}

void Machine::stream(Task& task, const std::map<TierId, Traffic>& traffic) {
  for (const auto& [tier, moved] : traffic) {
    const MemoryTier& memory = system().tiers[tier];
    const double bytes = moved.read + moved.written;
    const auto add = [&, tier = tier](double amount, bool writes) {
      if (amount > 0)
        task.streams.push_back(
            program().add(memory_route(tier, whole_bytes(amount), writes).deliver().done()));
    };
    add(memory.duplex ? moved.read : bytes, false);
    if (memory.duplex) add(moved.written, true);
    raise_roofline(task, Cause::memory,
                   (memory.duplex ? std::max(moved.read, moved.written) : bytes) / memory.bandwidth.real());
  }
}

Task Machine::update_off_chip(const Block& ops, TierId tier) {
  const MemoryTier& memory = system().tiers[tier];
  Bytes bytes;
  for (const Op& op : ops.ops) {
    for (const Access& read : op.reads) bytes += ops.bytes(read);
    for (const Access& write : op.writes) bytes += ops.bytes(write);
  }
  return {.name = ops.name + "." + ops.ops.front().name,
          .kind = "update",
          .resource = resource({.name = memory.name + " optimiser", .cause = Cause::memory}),
          .time = TimeByCause::of(Cause::memory, to_ticks(bytes / memory.update_bandwidth))};
}

Seconds Machine::epilogue(const Block& ops) const {
  Seconds time;
  for (const Op& op : ops.ops) {
    if (op.kind != OpKind::matmul) continue;
    for (const Access& write : op.writes) {
      const Role role = ops.role(write);
      const TierId tier = plan_->settings.place.of(role);
      if (tier == sram) continue;
      const MemoryTier& memory = system().tiers[tier];
      // A gradient is added to the sum so far, which has to be read first.
      time += ops.bytes(write) * (role == Role::gradient ? 2 : 1) / (memory.bandwidth * memory.efficiency);
    }
  }
  return time;
}

Task Machine::kernel(const Block& ops) {
  const TierId weights = plan_->settings.place.weights;
  if (ops.ops.front().phase == Phase::update && weights != sram && system().tiers[weights].update_bandwidth) {
    return update_off_chip(ops, weights);
  }
  std::vector<const Op*> all;
  all.reserve(ops.ops.size());
  for (const Op& op : ops.ops) all.push_back(&op);
  Task task = placed(ops, all, system().pes());
  task.resource = all_pes();
  task.launch = TimeByCause::of(Cause::latency, to_ticks(system().overhead.kernel));
  if (!system().pe.overlaps_output) task.time.parts[index_of(Cause::memory)] += to_ticks(epilogue(ops));
  stream(task, traffic(ops));
  return task;
}

}  // namespace dfsim
