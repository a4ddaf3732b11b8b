// How a ProgramBuilder routes bytes to its memories, its host and other chips.
#include <algorithm>
#include <cmath>
#include <utility>

#include "mapping/lowering/builder.h"

namespace dfsim {
namespace {

/// Above this many chips, their links queue packets: max-min flows would cost more than they tell.
constexpr Count most_chips_with_flows = 16;

}  // namespace

ResourceId ProgramBuilder::channel(TierId tier, bool writes) {
  const MemoryTier& memory = system().tiers[tier];
  const char* direction = writes ? " writes" : " reads";
  const Resource whole{.cause = Cause::memory,
                       .sharing = queues_on_links_ ? Sharing::exclusive : Sharing::fair,
                       .bandwidth = memory.bandwidth * memory.efficiency,
                       .peak = memory.bandwidth,
                       .energy = memory.energy,
                       .tier = tier};
  return resource(replica_share(whole, memory.name + (memory.duplex ? direction : "")));
}

Route ProgramBuilder::memory_route(TierId tier, Bytes bytes, bool writes) {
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
  if (memory.update_bandwidth && mapping_->settings.dp > 1) {
    // All replicas share such a memory: weights are broadcast down a tree, and gradients summed on the way
    // up.
    const NetworkLevel& level = *network_.axes().back().level;
    route.cross(
        like_the_channel("broadcast tree", Cause::network, level.bandwidth, level.efficiency, level.energy),
        level.latency * std::ceil(std::log2(real(mapping_->settings.dp))));
  }
  const double hops = system().hops_across(real(system().pes())) / 4;
  route.cross(like_the_channel("noc edge", Cause::noc, system().edge_bandwidth(), 1,
                               system().power ? system().power->noc_byte * hops : Joules()),
              system().noc.hop_latency * hops);
  return route;
}

Route ProgramBuilder::host_route(const std::string& name, Bytes bytes, bool to_host) {
  const Host& host = system().host;
  const Resource whole{.cause = Cause::host, .bandwidth = host.bandwidth, .peak = host.bandwidth};
  const ResourceId link = resource(replica_share(whole, to_host ? "link to the host" : "link from the host"));
  Route route(program(), name, bytes);
  route.cross({.resource = link}, host.latency);
  return route;
}

Route ProgramBuilder::noc_route(const std::string& name, Bytes bytes, const RegionRoute& links,
                                Count copies) {
  const Noc& noc = system().noc;
  const ResourceId bundle =
      add(Resource{.name = name,
                   .cause = Cause::noc,
                   .ports = copies,
                   .per_replica = copies > 1,
                   .bandwidth = links.bandwidth,
                   .peak = links.alone,
                   .energy = system().power ? system().power->noc_byte * links.hops : Joules()});
  Route route(program_, name, bytes);
  route.cross({.resource = bundle}, noc.hop_latency * links.hops + noc.ramp_latency * 2);
  return route;
}

ResourceId ProgramBuilder::link(int axis) {
  const NetworkAxis& along = network_.axes().at(axis);
  return resource(
      {.name = along.name + " link",
       .cause = Cause::network,
       .sharing = queues_on_links_ || mapping_->job->chips > most_chips_with_flows ? Sharing::exclusive
                                                                                   : Sharing::fair,
       .ports = along.ports(),
       .bandwidth =
           along.level->bandwidth * (along.level->efficiency * system().software.collectives.efficiency),
       .peak = along.level->bandwidth,
       .energy = along.level->energy});
}

Route ProgramBuilder::stage_route(const std::string& name, Bytes bytes, Count from, Count to) {
  const std::vector<NetworkHop> hops = network_.route(from, to);
  const Count latencies = std::ranges::count(hops, true, &NetworkHop::adds_latency);
  // The chips of a group send alike, so over several hops each link carries several of their messages.
  const Count sharers = std::clamp<Count>(latencies, 1, mapping_->settings.tp);
  Route route(program(), name, bytes * sharers);
  if (hops.empty()) return route;
  Hop hop{.resource = link(hops[0].axis), .port = static_cast<std::int32_t>(hops[0].port)};
  if (mapping_->settings.replicas > 1) {
    const Resource& whole = program().resources[hop.resource];
    hop = {.resource = resource(replica_share(whole, whole.name + " " + std::to_string(hop.port)))};
  }
  route.cross(hop, network_.axes()[hops[0].axis].level->latency * latencies);
  return route;
}

Route ProgramBuilder::exchange_route(const std::string& name, Bytes bytes, Count from, CopyAxis group) {
  // The farthest member is halfway round a ring, and in any other network the last.
  const auto distance = [&](Count to) {
    const std::vector<NetworkHop> hops = network_.route(from, to);
    return std::pair(hops.back().axis, hops.size());
  };
  const Count farthest = std::ranges::max(from + group.stride * (group.count / 2),
                                          from + group.stride * (group.count - 1), {}, distance);
  return stage_route(name, bytes - ceil_div(bytes, group.count), from, farthest);
}

}  // namespace dfsim
