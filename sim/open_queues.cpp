// Packets on a NoC whose links queue without limit.
#include <algorithm>
#include <cmath>

#include "sim/packets.h"

namespace dfsim {
namespace {

class OpenQueues final : public Packets {
 public:
  explicit OpenQueues(const Setting& setting) : Packets(setting), room_(sources(), window()) {
    for (int source = 0; source < sources(); ++source) send_next(source, state_.now);
  }

 private:
  struct Packet {
    Trip trip;
    Fabric::Port port;  ///< That its head asks for next.
    std::int32_t hops = 0;
  };
  static constexpr Count held_back = -1;

  /// No link pushes back, so the sources hold back: each has room in the network for twice what keeps the
  /// longest route full. Only a saturated network fills it.
  Count window() const {
    const Noc& noc = system_.noc;
    const Seconds longest =
        noc.hop_latency * (system_.routers().x + system_.routers().y) + noc.ramp_latency * 2;
    constexpr double least = 64;
    return std::llround(
        std::clamp(2 * (longest / std::max(noc.ramp_time(bytes_, 1), to_seconds(1))), least, 1e9));
  }

  void send_next(int source, Ticks earliest) {
    if (--room_[source] == held_back) return;
    const std::optional<Trip> trip = make(source, earliest);
    if (!trip) return;
    const int id = packets_.add({*trip, fabric_.injection(trip->from, trip->network)});
    if (fabric_.has_dead_links()) {
      routes_.resize(packets_.all().size());
      routes_[id] = fabric_.route(trip->from, trip->to, trip->network);
      packets_[id].port = routes_[id].front();
    }
    state_.schedule(std::max(trip->made, earliest), 0, Event::packet, id);
  }

  Fabric::Port next_port(const Packet& packet, int id) const {
    if (fabric_.has_dead_links()) return routes_[id][packet.hops];
    return fabric_.next(packet.hops == 1 ? packet.trip.from : fabric_.across(packet.port), packet.trip.to,
                        packet.trip.network);
  }

  void advance(std::span<const Event> events) override {
    for (std::size_t at = 0; at < events.size(); ++at) {
      // The packets and ports of a large NoC do not fit the processor's caches.
      constexpr std::size_t ahead = 8;
      if (at + 2 * ahead < events.size()) {
        __builtin_prefetch(&packets_[events[at + 2 * ahead].id()]);
        __builtin_prefetch(&port(packets_[events[at + ahead].id()].port));
      }
      cross(events[at].id());
    }
  }

  void cross(int id) {
    Packet& packet = packets_[id];
    const int source = packet.trip.source;
    const bool enters = packet.hops == 0;
    const bool is_ramp = fabric_.is_ramp(packet.port);
    const Ticks duration = is_ramp ? ramp_time_ : link_time_;
    const Ticks head = port(packet.port).take(state_.now, duration, bytes_.real());
    if (is_ramp && !enters) {
      const Ticks tail = head + duration + ramp_latency_;
      arrive(packet.trip, packet.hops, tail);
      packets_.release(id);
      if (room_[source]++ != held_back) return;
      ++room_[source];
      return send_next(source, tail);
    }
    ++packet.hops;
    packet.port = next_port(packet, id);
    state_.schedule(head + (enters ? entry_latency_ : hop_latency_), 0, Event::packet, id);
    if (enters) send_next(source, head + duration);
  }

  std::vector<Count> room_;  ///< By source, for more packets in flight.
  Pool<Packet> packets_;
  std::vector<std::vector<Fabric::Port>> routes_;  ///< By packet, if there are dead links.
};

}  // namespace

std::unique_ptr<Packets> through_open_queues(const Packets::Setting& setting) {
  return std::make_unique<OpenQueues>(setting);
}

}  // namespace dfsim
