#include "mapping/cost/machine.h"

#include <algorithm>
#include <cmath>

namespace dfsim {
namespace {

/// Above this many chips, their links queue packets: max-min flows would cost more than they tell.
constexpr Count most_chips_with_flows = 16;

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

Machine::Machine(Plan& plan, bool contended)
    : plan_(&plan),
      network_(plan.system(), plan.job->chips),
      costs_(plan.system(), plan.workload()),
      contended_(contended) {
  program().slow_chips = system().faults.slow_chips(plan.job->chips);
  program().slowdown = system().faults.slowdown;
}

void Machine::keep_chips_in_step() {
  if (!program().slow_chips.empty()) slowdown_ = program().slowdown;
  program().slow_chips.clear();
}

ResourceId Machine::resource(const Resource& description) {
  const auto [found, is_new] = resources_.try_emplace(description.name);
  if (is_new) found->second = program().add(description);
  return found->second;
}

Resource Machine::region(std::string name, Region region) const {
  const Count replicas = plan_->settings.replicas;
  return {.name = std::move(name),
          .ports = replicas,
          .per_replica = replicas > 1,
          .peak = system().pe.memory_bandwidth * region.pes(),
          .region = region};
}

ResourceId Machine::all_pes() {
  const Grid grid = system().pe.grid;
  return resource(region(system().pe.compute_unit + "s", {0, 0, grid.x, grid.y}));
}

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

void Machine::overhead(Lane& lane, const std::string& name, Seconds time, Cause cause) {
  if (!time) return;
  const auto [task, is_new] = overheads_.try_emplace(name);
  if (is_new) {
    task->second = program().add(Task{
        .name = name,
        .kind = "overhead",
        .resource = resource(replica_share({.cause = cause}, cause == Cause::host ? "host" : "sequencer")),
        .time = TimeByCause::of(cause, to_ticks(time))});
  }
  lane.work(task->second);
}

void Machine::run_section(Lane& lane, RoutineId section) {
  overhead(lane, "section load", system().overhead.section, Cause::latency);
  lane.call(section);
}

void Machine::start_collective(Lane& lane) {
  overhead(lane, "collective start", system().overhead.collective, Cause::latency);
}
void Machine::start_kernel(Lane& lane) {
  overhead(lane, "kernel start", system().overhead.kernel, Cause::latency);
}
void Machine::start_step(Lane& lane, Count items) {
  const Workload& workload = plan_->workload();
  if (!workload.has_model()) return;
  overhead(lane, "step start", system().overhead.step, Cause::latency);
  const TierId weights = plan_->settings.place.weights;
  if (workload.trains() && weights != sram)
    overhead(lane, "wait for updated weights", system().tiers[weights].update_latency, Cause::latency);
  if (workload.decodes())
    overhead(lane, "sampling", system().overhead.sample * (plan_->slice.sequences * items), Cause::latency);
}
void Machine::dispatch(Lane& lane) {
  overhead(lane, "dispatch", system().host.dispatch, Cause::host);
}

ResourceId Machine::channel(TierId tier, bool writes) {
  const MemoryTier& memory = system().tiers[tier];
  const char* direction = writes ? " writes" : " reads";
  const Resource whole{.cause = Cause::memory,
                       .sharing = contended_ ? Sharing::exclusive : Sharing::fair,
                       .bandwidth = memory.bandwidth * memory.efficiency,
                       .peak = memory.bandwidth,
                       .energy = memory.energy,
                       .tier = tier};
  return resource(replica_share(whole, memory.name + (memory.duplex ? direction : "")));
}

Resource Machine::replica_share(Resource link, std::string name) const {
  link.name = std::move(name);
  link.ports = plan_->settings.replicas;
  link.per_replica = link.ports > 1;
  link.bandwidth = link.bandwidth * (1 / real(link.ports));
  link.peak = link.peak * (1 / real(link.ports));
  return link;
}

Route Machine::memory_route(TierId tier, Bytes bytes, bool writes) {
  const MemoryTier& memory = system().tiers[tier];
  Route route(program(), memory.name + (writes ? " write" : " access"), bytes);
  const ResourceId first = channel(tier, writes);
  route.cross({.resource = first}, memory.latency);
  if (memory.attach == Attach::pe) return route;

  const auto like_the_channel = [&](std::string name, Cause cause, Bandwidth bandwidth, double efficiency,
                                    Joules energy) {
    const Resource whole{.cause = cause,
                         .sharing = program().resources[first].sharing,
                         .bandwidth = bandwidth * efficiency,
                         .peak = bandwidth,
                         .energy = energy};
    return Hop{.resource = resource(
                   replica_share(whole, std::move(name) + (writes && memory.duplex ? ", outward" : "")))};
  };
  if (memory.update_bandwidth && plan_->settings.dp > 1) {
    // All replicas share such a memory: weights are broadcast down a tree, and gradients summed on the way
    // up.
    const NetworkLevel& level = *network_.axes().back().level;
    route.cross(
        like_the_channel("broadcast tree", Cause::network, level.bandwidth, level.efficiency, level.energy),
        level.latency * std::ceil(std::log2(real(plan_->settings.dp))));
  }
  const double hops = system().hops_across(real(system().pes())) / 4;
  route.cross(like_the_channel("noc edge", Cause::noc, system().edge_bandwidth(), 1,
                               system().power ? system().power->noc_byte * hops : Joules()),
              system().noc.hop_latency * hops);
  return route;
}

Route Machine::host_route(const std::string& name, Bytes bytes, bool to_host) {
  const Host& host = system().host;
  const Resource whole{.cause = Cause::host, .bandwidth = host.bandwidth, .peak = host.bandwidth};
  const ResourceId link = resource(replica_share(whole, to_host ? "link to the host" : "link from the host"));
  Route route(program(), name, bytes);
  route.cross({.resource = link}, host.latency);
  return route;
}

ResourceId Machine::link(int axis) {
  const NetworkAxis& along = network_.axes().at(axis);
  return resource({.name = along.name + " link",
                   .cause = Cause::network,
                   .sharing = contended_ || plan_->job->chips > most_chips_with_flows ? Sharing::exclusive
                                                                                      : Sharing::fair,
                   .ports = along.ports(),
                   .bandwidth = along.level->bandwidth * along.level->efficiency,
                   .peak = along.level->bandwidth,
                   .energy = along.level->energy});
}

Route Machine::stage_route(const std::string& name, Bytes bytes, Count from, Count to) {
  const std::vector<NetworkHop> hops = network_.route(from, to);
  const Count latencies = std::ranges::count(hops, true, &NetworkHop::adds_latency);
  // The chips of a group send alike, so over several hops each link carries several of their messages.
  const Count sharers = std::clamp<Count>(latencies, 1, plan_->settings.tp);
  Route route(program(), name, bytes * sharers);
  if (hops.empty()) return route;
  Hop hop{.resource = link(hops[0].axis), .port = static_cast<std::int32_t>(hops[0].port)};
  if (plan_->settings.replicas > 1) {
    const Resource& whole = program().resources[hop.resource];
    hop = {.resource = resource(replica_share(whole, whole.name + " " + std::to_string(hop.port)))};
  }
  route.cross(hop, network_.axes()[hops[0].axis].level->latency * latencies);
  return route;
}

}  // namespace dfsim
