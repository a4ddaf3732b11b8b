#include "mapping/lowering/noc_routes.h"

#include <map>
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
                             .energy = system.power ? system.power->noc_byte : Joules()});
}

void NocRoutes::cross(Route& route, const Message& message, Fabric::Port port, Seconds earlier) const {
  const Noc& noc = builder_->system().noc;
  const bool is_ramp = fabric_.is_ramp(port);
  // A crossbar's one hop lies between its two ramps.
  const Seconds ramp = noc.ramp_latency + noc.hop_latency * (noc.topology == NocTopology::crossbar ? 0.5 : 0);
  route.cross({.resource = links_, .port = port}, earlier + (is_ramp ? ramp : noc.hop_latency),
              is_ramp ? noc.ramp_time(message.bytes, message.packets)
                      : noc.link_time(message.bytes, message.packets));
}

void NocRoutes::cross(Route& route, const Message& message, Node from, Node to, Seconds earlier) const {
  for (const Fabric::Port port : fabric_.route(from, to, message.network))
    cross(route, message, port, std::exchange(earlier, {}));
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

TransferId NocRoutes::send(const Message& message, Node from, const std::vector<Target>& targets) {
  Route route(builder_->program(), message.name, message.bytes);
  std::map<std::pair<std::int32_t, Fabric::Port>, std::int32_t> branches;
  for (const Target& target : targets) {
    route.go_back_to(none);
    for (const Fabric::Port port : fabric_.route(from, target.node, message.network)) {
      const auto [branch, is_new] = branches.try_emplace({route.last_link(), port});
      if (is_new) {
        cross(route, message, port);
        branch->second = route.last_link();
      }
      route.go_back_to(branch->second);
    }
    route.deliver(target.queue);
  }
  return builder_->add(route.done());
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
