#include "mapping/lowering/noc_routes.h"

#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace dfsim {

NocRoutes::NocRoutes(ProgramBuilder& builder) : builder_(&builder), fabric_(builder.system()) {
  const System& system = builder.system();
  links_ = builder.resource({.name = "noc",
                             .cause = Cause::noc,
                             .ports = fabric_.ports(),
                             .is_fabric = true,
                             .bandwidth = system.noc.link_bandwidth,
                             .peak = system.noc.link_bandwidth,
                             .energy = system.power ? system.power->noc_byte : Joules(),
                             .virtual_channels = system.noc.virtual_channels,
                             .buffer_time = to_ticks(system.noc.link_time(system.noc.buffer, 0))});
}

void NocRoutes::cross(Route& route, const Message& message, Fabric::Port port, Seconds earlier) const {
  const Noc& noc = builder_->system().noc;
  const bool is_ramp = fabric_.is_ramp(port);
  // A crossbar's one hop lies between its two ramps.
  const Seconds ramp =
      noc.ramp_latency + noc.nearest_latency * (noc.topology == NocTopology::crossbar ? 0.5 : 0);
  route.cross({.resource = links_, .port = port}, earlier + (is_ramp ? ramp : noc.hop_latency),
              is_ramp ? noc.ramp_time(message.bytes, message.packets)
                      : noc.link_time(message.bytes, message.packets));
}

void NocRoutes::cross(Route& route, const Message& message, Node from, Node to, Seconds earlier) const {
  earlier += wire_latency(from, to);
  for (const Fabric::Port port : fabric_.route(from, to, message.network))
    cross(route, message, port, std::exchange(earlier, {}));
}

Seconds NocRoutes::wire_latency(Node from, Node to) const {
  const Noc& noc = builder_->system().noc;
  if (noc.topology != NocTopology::crossbar) return {};
  const Point one = fabric_.place(from);
  const Point other = fabric_.place(to);
  return noc.wire_latency(std::abs(one.x - other.x) + std::abs(one.y - other.y), fabric_.grid());
}

int NocRoutes::nearer_network(Node from, Node to) const {
  return fabric_.networks() > 1 && fabric_.distance(from, to, 1) < fabric_.distance(from, to, 0) ? 1 : 0;
}

Seconds NocRoutes::request_time(Node from, Node to, int network) const {
  const Noc& noc = builder_->system().noc;
  return noc.ramp_latency * 2 + noc.hop_latency * (fabric_.route(from, to, network).size() - 2);
}

void NocRoutes::cross_channel(Route& route, const Message& message, TierId tier, Count controller, Node pe,
                              Seconds earlier) {
  const MemoryTier& memory = builder_->system().tiers[tier];
  const bool stacked = memory.attach == Attach::pe;
  const Count channels = stacked ? builder_->system().pe.grid.size() : std::ssize(controllers(tier));
  const ResourceId channel =
      builder_->resource({.name = memory.name + " channel",
                          .cause = Cause::memory,
                          .ports = stacked ? fabric_.grid().size() : channels,
                          .bandwidth = memory.bandwidth * (memory.efficiency / real(channels)),
                          .peak = memory.bandwidth * (1 / real(channels)),
                          .energy = memory.energy,
                          .tier = tier});
  route.cross({.resource = channel, .port = static_cast<std::int32_t>(stacked ? pe : controller)},
              earlier + memory.latency,
              message.bytes / builder_->program().resources[channel].bandwidth +
                  memory.access_time * message.packets);
}

/// A target that lies on the way to an earlier one costs no search, so long lines list the farthest first.
Route NocRoutes::tree(const Message& message, Node from, const std::vector<Target>& targets) const {
  Route route(builder_->program(), message.name, message.bytes);
  std::map<std::pair<std::int32_t, Fabric::Port>, std::int32_t> branches;
  std::unordered_map<Node, std::int32_t> entered_by;
  const bool is_crossbar = builder_->system().noc.topology == NocTopology::crossbar;
  for (const Target& target : targets) {
    const auto passed = entered_by.find(is_crossbar ? from : target.node);
    if (passed != entered_by.end() && !fabric_.has_dead_links()) {
      route.go_back_to(passed->second);
      cross(route, message, fabric_.ejection(target.node, message.network), wire_latency(from, target.node));
      route.deliver(target.queue);
      continue;
    }
    route.go_back_to(none);
    const std::vector<Fabric::Port> ports = fabric_.route(from, target.node, message.network);
    for (const Fabric::Port& port : ports) {
      const auto [branch, is_new] = branches.try_emplace({route.last_link(), port});
      const bool is_last = &port == &ports.back();
      if (is_new) {
        cross(route, message, port, is_last ? wire_latency(from, target.node) : Seconds());
        branch->second = route.last_link();
        if (!is_last) entered_by.emplace(fabric_.is_ramp(port) ? from : fabric_.across(port), branch->second);
      }
      route.go_back_to(branch->second);
    }
    route.deliver(target.queue);
  }
  return route;
}

TransferId NocRoutes::send(const Message& message, Node from, const std::vector<Target>& targets) {
  return builder_->add(tree(message, from, targets).done());
}

TransferId NocRoutes::scatter(const Message& message, Node from, const std::vector<Target>& targets) {
  Transfer transfer = tree(message, from, targets).done();
  // A hop is listed before those that it leads to.
  std::vector<Count> pieces(transfer.hops.size());
  Count carried = 0;
  Count links = 0;
  for (Count index = std::ssize(pieces); index-- > 0;) {
    Hop& hop = transfer.hops[index];
    pieces[index] = hop.resource == none ? 1 : 0;
    for (std::int32_t next = hop.child; next != none; next = transfer.hops[next].sibling)
      pieces[index] += pieces[next];
    if (hop.resource == none) continue;
    hop.duration *= pieces[index];
    carried += pieces[index];
    ++links;
  }
  // A transfer has one size, and the mean over its links keeps the energy right.
  transfer.bytes = ceil_div(message.bytes * carried, links);
  return builder_->add(std::move(transfer));
}

TransferId NocRoutes::chain(const Message& message, const std::vector<Node>& members) {
  const System& system = builder_->system();
  const ResourceId adders = builder_->resource({.name = "adders", .ports = fabric_.grid().size()});
  Route route(builder_->program(), message.name, message.bytes);
  Message leg = message;
  for (const auto [from, to] : std::views::pairwise(members)) {
    leg.network = nearer_network(from, to);
    cross(route, leg, from, to);
    const double pace = system.faults.slow_pes.empty() ? 1 : system.faults.slowdown;
    route.cross({.resource = adders, .port = to}, Seconds(1 / system.clock.real()),
                builder_->costs().sum(message.bytes) * pace);
  }
  return builder_->add(route.deliver().done());
}

TransferId NocRoutes::read(const Message& message, Node from, Target reader) {
  Route route(builder_->program(), message.name, message.bytes);
  cross(route, message, from, reader.node,
        request_time(reader.node, from, message.network) + builder_->system().noc.read_latency);
  return builder_->add(route.deliver(reader.queue).done());
}

TransferId NocRoutes::read(const Message& message, TierId tier, Count controller, Target reader,
                           std::optional<Node> router) {
  Route route(builder_->program(), message.name, message.bytes);
  if (builder_->system().tiers[tier].attach == Attach::pe) {
    cross_channel(route, message, tier, controller, reader.node, {});
  } else {
    const Node home = router.value_or(controllers(tier).at(controller));
    cross_channel(route, message, tier, controller, reader.node,
                  request_time(reader.node, home, message.network) + builder_->system().noc.read_latency);
    cross(route, message, home, reader.node);
  }
  return builder_->add(route.deliver(reader.queue).done());
}

TransferId NocRoutes::write(const Message& message, Node writer, TierId tier, Count controller, QueueId done,
                            std::optional<Node> router) {
  Route route(builder_->program(), message.name, message.bytes);
  if (builder_->system().tiers[tier].attach == Attach::edge)
    cross(route, message, writer, router.value_or(controllers(tier).at(controller)));
  cross_channel(route, message, tier, controller, writer, {});
  return builder_->add(route.deliver(done).done());
}

}  // namespace dfsim
