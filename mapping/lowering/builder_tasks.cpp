// How a ProgramBuilder turns operators into tasks.
#include <algorithm>
#include <cmath>
#include <utility>

#include "mapping/cost/power_limit.h"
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
Seconds cache_gather_time(const Mapping& mapping, const Block& block, const Op& op, Count pes) {
  const TierId tier = mapping.settings.cache_in;
  Bytes bytes;
  for (const Access& read : op.reads) bytes += block.role(read) == Role::cache ? block.bytes(read) : Bytes();
  if (tier == sram || !bytes) return {};
  const System& system = mapping.system();
  const MemoryTier& memory = system.tiers[tier];
  const double efficiency = memory.cache_efficiency * system.software.kernels.cache_efficiency;
  const Seconds from_memory =
      efficiency == 1 ? Seconds() : bytes / (memory.bandwidth * (memory.efficiency * efficiency));
  if (!system.pe.gather_rate) return from_memory;
  // A PE takes one head of one sequence. Many heads go in waves, and few are split evenly along the context.
  double heads = 0;
  for (const Product& product : op.products) heads += product.weighted ? 0 : real(product.batch) / 2;
  heads = std::max(heads, 1.0);
  const Count most = system.software.kernels.pes_per_head;
  const double sharers = std::clamp(std::floor(real(pes) / heads), 1.0, real(most > 0 ? most : pes));
  const double busiest = std::ceil(heads / real(pes)) / heads / sharers;
  return std::max(from_memory, bytes / system.pe.gather_rate * busiest);
}

/// How long the products among `ops` take to write their outputs off the chip.
Seconds epilogue_time(const Mapping& mapping, const Block& ops) {
  Seconds time;
  for (const Op& op : ops.ops) {
    if (op.kind != OpKind::matmul &&
        (op.kind != OpKind::attention || mapping.system().software.kernels.attention_block == 0))
      continue;
    for (const Access& write : op.writes) {
      const Role role = ops.role(write);
      const TierId tier = mapping.tier_of(role);
      if (tier == sram) continue;
      const MemoryTier& memory = mapping.system().tiers[tier];
      // A gradient is added to the sum so far, which has to be read first.
      const Tensor& tensor = ops.tensors[write.tensor];
      time += ops.bytes(write) * (role == Role::gradient ? 2 : 1) / (memory.bandwidth * memory.efficiency) *
              off_chip_share(mapping, tensor, tensor.stashed);
    }
  }
  return time;
}

/// One kernel leaves its output laid out for itself, so the next one's activations first move to where it
/// wants them, and a quarter of them cross the chip's middle each way. That adds to the kernel's own use of
/// those links.
Seconds bisection_time(const System& system, const Block& ops) {
  if (system.pes() == 1 || system.noc.topology == NocTopology::crossbar) return {};
  Bytes bytes;
  for (const Op& op : ops.ops) {
    for (const Access& read : op.reads)
      bytes += !op.products.empty() && ops.role(read) == Role::activation ? ops.bytes(read) : Bytes();
  }
  const Count links =
      std::min(system.pe.grid.x, system.pe.grid.y) * (system.noc.topology == NocTopology::mesh ? 1 : 2);
  return bytes / (system.noc.link_bandwidth * (4 * real(links) * system.noc.efficiency));
}

Seconds streaming_time(const MemoryTraffic& traffic, const System& system) {
  Seconds longest;
  for (const auto& [tier, moved] : traffic) {
    const MemoryTier& memory = system.tiers[tier];
    longest = std::max(longest,
                       Seconds(moved.on_a_channel(memory) / (memory.bandwidth * memory.efficiency).real()));
  }
  return longest;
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

/// The work on the chip, without its off-chip traffic. `arithmetic` gains the time of its products' main
/// loops.
Task ProgramBuilder::compute(const PlacedOps& work, Seconds crossing, Seconds* arithmetic,
                             OpCost* exchanges) const {
  const Block& block = *work.block;
  const Op& first = *work.ops.front();
  Task task{.name = block.name + "." + first.name, .kind = std::string(name_of(first.kind))};
  const double part = 1 / real(work.slices);
  const Faults& faults = system().faults;
  const double pace = slowdown_ * (work.has_slow_pe.value_or(!faults.slow_pes.empty()) ? faults.slowdown : 1);
  double flops = 0;
  double byte_hops = 0;
  double flop_bytes = 0;
  for (const Op* op : work.ops) {
    OpCost cost = costs_.of(block, *op, work.pes, work.experts_apart);
    cost.memory = std::max(cost.memory, cache_gather_time(*mapping_, block, *op, work.pes));
    if (work.by_token) cost = costs_.token_by_token(cost, block, *op, work.slices);
    if (!op->products.empty()) cost.noc += std::exchange(crossing, {});
    // Attention to a cache keeps many short loops in flight, which hide one another's loads.
    if (arithmetic != nullptr && !op->products.empty() &&
        (op->kind != OpKind::attention || !op->products[0].right_is_stored))
      *arithmetic += cost.compute;
    if (exchanges != nullptr) {
      exchanges->noc += std::exchange(cost.noc, {});
      exchanges->latency += std::exchange(cost.latency, {});
      exchanges->supersteps += std::exchange(cost.supersteps, 0);
    }
    const std::array<Seconds, cause_count> elapsed = costs_.elapsed(cost);
    for (std::size_t cause = 0; cause < cause_count; ++cause)
      task.time.parts[cause] += to_ticks(elapsed[cause] * (part * pace));
    if (task.time.total() > max_ticks) reject_too_long();
    flops += cost.flops * part;
    const Formats& formats = mapping_->workload().formats;
    flop_bytes +=
        cost.flops * part *
        bytes_per_element(quantises(*mapping_, block, *op) ? formats.precision : formats.activations);
    byte_hops += cost.noc_byte_hops * part;
    task.sram_bytes += cost.sram_bytes * part;
    task.model_flops += op->model_flops().real() * op->share * part;
    task.executed_flops += (cost.flops - op->vector_flops().real() * op->share) * part;
    task.pes = std::max(task.pes, cost.pes);
    if (op != &first) task.name += "+" + op->name;
  }
  task.time[Cause::latency] += to_ticks(system().pe.instruction_start * (real(work.instructions) * pace));
  raise_roofline(task, Cause::compute, flops / (costs_.peak() * work.pes).real());
  task.compute_floor = task.roofline.total();
  raise_roofline(task, Cause::memory, task.sram_bytes / (system().pe.memory_bandwidth * work.pes).real());
  if (const std::optional<Power>& power = system().power) {
    task.energy =
        power->flop * (flop_bytes / 2) + power->sram_byte * task.sram_bytes + power->noc_byte * byte_hops;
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

void ProgramBuilder::limit_power(Task& task, const MemoryTraffic& traffic, double share_of_chip) const {
  const std::optional<Power>& power = system().power;
  if (!power || !power->limit) return;
  Draw draw{to_seconds(task.time.total()),
            task.energy,
            streaming_time(traffic, system()),
            {},
            to_seconds(task.launch.total())};
  for (const auto& [tier, moved] : traffic)
    draw.memory_energy += system().tiers[tier].energy * (moved.read + moved.written);
  for (const auto& [channel, bytes] : task.reserved_bytes)
    draw.memory_energy += program_.resources[channel].energy * bytes;
  const Throttle slower = throttle(draw, (power->limit - power->idle) * share_of_chip);
  if (slower.clock == 1) return;
  task.energy = task.energy * slower.energy;
  for (Ticks& part : task.time.parts) part = to_ticks(to_seconds(part) * (1 / slower.clock));
}

/// What passes before a kernel's main loop: launches, the ramp of its pipeline, and the quantising of its
/// input.
void ProgramBuilder::add_passes_before(Task& task, const Block& ops) {
  Count launches = 1;
  Count ramps = 0;
  Count grouped = 0;
  const TierId home = mapping_->settings.activations_in;
  for (const Op& op : ops.ops) {
    ramps = std::max<Count>(ramps, op.products.empty() ? 0 : 1);
    grouped += op.experts > 0 && !op.products.empty();
    if (op.kind == OpKind::attention && system().software.kernels.attention_block > 0) {
      // One kernel appends to the cache, and in decoding another merges the parts of the split context.
      const bool merges = op.products[0].right_is_stored;
      launches += std::ranges::any_of(op.writes,
                                      [&](const Access& write) { return ops.role(write) == Role::cache; }) +
                  merges;
      ramps += merges;
    }
    if (!quantises(*mapping_, ops, op)) continue;
    // It reads the input once for its scale and once more to convert it.
    const Access& input = op.reads[0];
    const double bytes =
        (ops.bytes(input) * 2 + size_of(input.elements, mapping_->workload().formats.precision)).real();
    const double off_chip = home == sram ? 0 : bytes * off_chip_share(*mapping_, ops.tensors[input.tensor]);
    const Seconds streaming = off_chip > 0 ? streaming_time({{home, {off_chip}}}, system()) : Seconds();
    task.launch[Cause::memory] +=
        to_ticks(std::max(streaming, Seconds(bytes / system().bandwidth(sram).real())));
    if (off_chip > 0) task.reserved_bytes.emplace_back(channel(home, false), off_chip);
    ++launches;
  }
  task.launch[Cause::latency] = to_ticks(system().overhead.kernel * launches +
                                         system().overhead.experts * grouped + system().pe.ramp_time * ramps);
  task.launch.launches = task.launch[Cause::latency];
}

/// A compiler knows when the memory will idle, and schedules the next weights for then. They wait in a
/// buffer.
void ProgramBuilder::prefetch(Task& task, const Block& ops, MemoryTraffic& traffic, double& prefetched) {
  const TierId home = mapping_->settings.weights_in;
  const MemoryTier& memory = system().tiers[home];
  const Bandwidth achieved = memory.bandwidth * memory.efficiency;
  const Bandwidth rate =
      memory.attach == Attach::pe ? achieved : std::min(achieved, system().edge_bandwidth());
  const auto fill = [&](Ticks idle) {
    prefetched =
        std::min(prefetched + to_seconds(idle).real() * rate.real(), mapping_->kept.prefetched.real());
  };
  fill(task.launch[Cause::latency]);
  double weights = 0;
  for (const Op& op : ops.ops) {
    // Which experts are needed is known only once the router has run.
    for (const Access& read : op.reads)
      weights += ops.role(read) == Role::weight && op.experts == 0 && op.kind != OpKind::lookup
                     ? ops.bytes(read).real() * (1 - mapping_->kept.weight_share)
                     : 0;
  }
  TierTraffic& own = traffic[home];
  const double arrived = std::min({prefetched, weights, own.read});
  prefetched -= arrived;
  own.read -= arrived;
  if (arrived > 0) task.reserved_bytes.emplace_back(channel(home, false), arrived);
  fill(std::max<Ticks>(task.time.total() - to_ticks(Seconds(own.on_a_channel(memory) / rate.real())), 0));
}

ResourceId ProgramBuilder::all_pes() {
  const Grid grid = system().pe.grid;
  return resource(pe_group(system().pe.compute_unit + "s", {0, 0, grid.x, grid.y}));
}

Task ProgramBuilder::launched(const Block& ops, double* prefetched, OpCost* exchanges) {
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
  Seconds arithmetic;
  Task task = compute(work, bisection_time(system(), ops), &arithmetic, exchanges);
  task.resource = all_pes();
  add_passes_before(task, ops);
  if (!system().pe.overlaps_output) task.time[Cause::memory] += to_ticks(epilogue_time(*mapping_, ops));
  MemoryTraffic traffic = traffic_of(*mapping_, ops, work.ops, Operands::blocked);
  if (prefetched != nullptr && mapping_->kept.prefetched) prefetch(task, ops, traffic, *prefetched);
  limit_power(task, traffic, 1);
  task.launch[Cause::memory] +=
      to_ticks(std::min(arithmetic, streaming_time(traffic, system())) * system().pe.exposed_traffic);
  add_streams(task, traffic);
  return task;
}

TaskId ProgramBuilder::kernel(const Block& ops, double* prefetched) {
  return program_.add(launched(ops, prefetched));
}

void ProgramBuilder::launch(Thread& thread, const Block& ops, double* prefetched) {
  const Noc& noc = system().noc;
  if (!noc.barrier || system().pe.overlaps_noc) return thread.work(kernel(ops, prefetched));
  OpCost exchanges;
  const TaskId task = program_.add(launched(ops, prefetched, &exchanges));
  if (exchanges.supersteps == 0) return thread.work(task);

  // The exchange does not block, so the busiest PE's port stands for all.
  const ResourceId port = resource(replica_share(
      {.cause = Cause::noc, .bandwidth = noc.link_bandwidth * noc.efficiency, .peak = noc.link_bandwidth},
      "exchange"));
  const double each = 1 / real(exchanges.supersteps);
  const Bytes bytes(
      static_cast<Wide>(std::ceil(exchanges.noc.real() * each * noc.link_bandwidth.real() * noc.efficiency)));
  Route route(program_, program_.tasks[task].name + ".exchange", bytes);
  route.cross({.resource = port}, exchanges.latency * each, exchanges.noc * each);
  const TransferId exchange = exchanges.noc || exchanges.latency ? add(route.deliver().done()) : none;
  const auto synchronise = [&] {
    meet_at_barrier(thread);
    if (exchange != none) thread.send(exchange, Until::delivered);
  };
  // Nothing overlaps, so one task does the arithmetic of all the supersteps.
  synchronise();
  thread.work(task);
  thread.repeat(exchanges.supersteps - 1, [&] {
    synchronise();
    start_kernel(thread);
  });
}

TaskId ProgramBuilder::sum(Bytes bytes, Count pes) {
  const Faults& faults = system().faults;
  const Seconds time = costs_.sum(bytes) * (faults.slow_pes.empty() ? 1 : faults.slowdown);
  return program_.add(
      Task{.name = "sum",
           .kind = std::string(name_of(OpKind::add)),
           .resource = all_pes(),
           .launch = TimeByCause::of(Cause::latency,
                                     to_ticks(system().noc.barrier ? system().overhead.kernel : Seconds())),
           .time = TimeByCause::of(Cause::compute, to_ticks(time)),
           .sram_bytes = bytes.real() * real(pes),
           .pes = pes});
}

ProgramBuilder::ScheduledKernel ProgramBuilder::scheduled_kernel(const Block& ops,
                                                                 std::optional<ResourceId> unit,
                                                                 double* prefetched) {
  Task task = launched(ops, prefetched);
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
  const Ticks reading = !task.reserved_bytes.empty() ? task.time.total()
                                                     : to_ticks(Seconds(task.sram_bytes / bandwidth.real()));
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
  if (work.model_flops && work.ops.front()->products.empty()) {
    // A vector unit may have more adders than multipliers, so its multiply-adds are held to the matrix rate.
    const FlopRate rate = system().pe.matrix.rate(mapping_->workload().formats.precision) * work.pes;
    const Ticks work_time = task.time.total() - task.time[Cause::latency];
    task.time[Cause::compute] +=
        std::max<Ticks>(to_ticks(Seconds(*work.model_flops / rate.real())) - work_time, 0);
  }
  task.time[Cause::latency] += to_ticks(system().compiler.token_interval * work.section_tokens);

  limit_power(task, work.traffic, real(work.pes * mapping_->settings.replicas) / real(system().pes()));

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

void ProgramBuilder::read_ahead(TaskId task, TierId tier, double bytes) {
  const ResourceId memory = channel(tier, false);
  program_.tasks[task].reserved_bytes.emplace_back(memory, bytes);
}

TaskId ProgramBuilder::alike(TaskId task, ResourceId pes, std::string name) {
  Task copy = program_.tasks[task];
  if (!name.empty()) copy.name = std::move(name);
  copy.resource = pes;
  return program_.add(std::move(copy));
}

}  // namespace dfsim
