#include "sim/packets.h"

#include <algorithm>
#include <cmath>

namespace dfsim {
namespace {

/// SplitMix64. A wafer has a generator for each PE, so its state has to be small.
std::uint64_t next_random(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31U);
}

/// Links queue without limit, so back-pressure acts at the sources: each has room in the network for twice
/// what keeps the longest route full. Only a saturated network holds a source back.
Count window_of(const System& system, Bytes bytes) {
  const Noc& noc = system.noc;
  const Seconds longest = noc.hop_latency * (system.routers().x + system.routers().y) + noc.ramp_latency * 2;
  constexpr double least = 64;
  return std::llround(
      std::clamp(2 * (longest / std::max(noc.ramp_time(bytes, 1), to_seconds(1))), least, 1e9));
}

}  // namespace

Packets::Packets(const TrafficGenerator& generator, const Program& program, State& state, std::int32_t chip,
                 bool record)
    : generator_(generator),
      system_(generator.system),
      fabric_(system_),
      state_(state),
      record_(record),
      first_port_(state.ports->find(generator.links, chip, 0)),
      start_(state.now),
      cycle_(to_ticks(Seconds(1 / system_.clock.real()))),
      link_time_(to_ticks(system_.noc.link_time(generator.bytes, 1))),
      ramp_time_(to_ticks(system_.noc.ramp_time(generator.bytes, 1))),
      hop_latency_(to_ticks(system_.noc.hop_latency)),
      ramp_latency_(to_ticks(system_.noc.ramp_latency)),
      bytes_(generator.bytes.real()),
      link_joules_(program.resources[generator.links].energy.real() * bytes_),
      window_(window_of(system_, generator.bytes)),
      end_(state.now) {
  std::uint64_t seeds = generator.seed;
  sources_.reserve(system_.pes());
  for (Count y = 0; y < system_.pe.grid.y; ++y) {
    for (Count x = 0; x < system_.pe.grid.x; ++x) {
      if (!system_.faults.dead_pes.contains({x, y}))
        sources_.push_back({.pe = {x, y}, .due = start_, .random = next_random(seeds)});
    }
  }
  for (int source = 0; source < std::ssize(sources_); ++source) make_next(source, start_);
}

std::optional<Point> Packets::destination(Source& source) {
  const Grid grid = system_.pe.grid;
  Point to = source.pe;
  switch (generator_.pattern) {
    case Pattern::uniform:
      if (sources_.size() > 1) {
        const std::size_t other = next_random(source.random) % (sources_.size() - 1);
        to = sources_[other + (&sources_[other] >= &source ? 1 : 0)].pe;
      }
      break;
    case Pattern::transpose:
      to = {source.pe.y % grid.x, source.pe.x % grid.y};
      break;
    case Pattern::hotspot:
      to = sources_[(sources_.size() + (grid.y % 2 == 0 ? grid.x : 0)) / 2 % sources_.size()].pe;
      break;
    case Pattern::neighbor:
      (source.sent % 4 < 2 ? to.x : to.y) += source.sent % 2 == 0 ? 1 : -1;
      if (system_.noc.topology == NocTopology::torus || system_.noc.topology == NocTopology::dual_torus) {
        to = {(to.x + grid.x) % grid.x, (to.y + grid.y) % grid.y};
      }
      break;
  }
  const bool exists =
      to.x >= 0 && to.y >= 0 && to.x < grid.x && to.y < grid.y && !system_.faults.dead_pes.contains(to);
  return exists && to != source.pe ? std::optional(to) : std::nullopt;
}

void Packets::make_next(int id, Ticks earliest) {
  Source& source = sources_[id];
  source.is_held_back = source.in_flight == window_;
  if (source.is_held_back) return;
  const Count fan = generator_.pattern == Pattern::neighbor ? 4 : 1;
  std::optional<Point> to;
  for (; !to; ++source.sent) {
    if (source.sent == generator_.packets * fan) return;
    if (generator_.load > 0 && source.sent % fan == 0) {
      // A packet is made in each cycle with the same chance.
      const double chance = std::min(generator_.load * real(cycle_) / real(link_time_ * fan), 1 - 1e-12);
      const double uniform = real((next_random(source.random) >> 11U) + 1) * 0x1p-53;
      const double cycles = std::floor(std::log(uniform) / std::log1p(-chance)) + (source.sent > 0 ? 1 : 0);
      if (real(source.due) + cycles * real(cycle_) > real(max_ticks)) reject_too_long();
      source.due += static_cast<Ticks>(cycles) * cycle_;
    }
    to = destination(source);
  }
  const Fabric::Node from = fabric_.node_of_pe(source.pe);
  const Fabric::Node target = fabric_.node_of_pe(*to);
  const int network =
      fabric_.networks() > 1 && fabric_.distance(from, target, 1) < fabric_.distance(from, target, 0) ? 1 : 0;
  ++source.in_flight;
  const Ticks enters = std::max(source.due, earliest);
  const int packet = packets_.add({fabric_.injection(from, network), from, target, 0, id, network,
                                   generator_.load > 0 ? source.due : enters});
  if (fabric_.has_dead_links()) {
    routes_.resize(packets_.all().size());
    routes_[packet] = fabric_.route(from, target, network);
    packets_[packet].port = routes_[packet].front();
  }
  state_.schedule(enters, 0, Event::packet, packet);
}

Fabric::Port Packets::next_port(const Packet& packet, int id) const {
  if (fabric_.has_dead_links()) return routes_[id][packet.hops];
  return fabric_.next(packet.hops == 1 ? packet.from : fabric_.across(packet.port), packet.to,
                      packet.network);
}

std::size_t Packets::play(std::span<const Event> events) {
  events = events.first(
      std::ranges::find_if(events, [](const Event& event) { return event.kind() != Event::packet; }) -
      events.begin());
  for (std::size_t at = 0; at < events.size(); ++at) {
    // The packets and ports of a large NoC do not fit the processor's caches.
    constexpr std::size_t ahead = 8;
    if (at + 2 * ahead < events.size()) {
      __builtin_prefetch(&packets_[events[at + 2 * ahead].id()]);
      __builtin_prefetch(&state_.ports->states[first_port_ + packets_[events[at + ahead].id()].port]);
    }
    advance(events[at].id());
  }
  return events.size();
}

void Packets::advance(int id) {
  Packet& packet = packets_[id];
  const bool enters = packet.hops == 0;
  const bool is_ramp = fabric_.is_ramp(packet.port);
  const Ticks duration = is_ramp ? ramp_time_ : link_time_;
  const Ticks head = state_.ports->states[first_port_ + packet.port].take(state_.now, duration, bytes_);
  if (is_ramp && !enters) {
    const int source = packet.source;
    const Ticks tail = head + duration + ramp_latency_;
    arrive(packet, tail);
    packets_.release(id);
    --sources_[source].in_flight;
    if (sources_[source].is_held_back) make_next(source, tail);
    return;
  }
  ++packet.hops;
  packet.port = next_port(packet, id);
  const Ticks switching = system_.noc.topology == NocTopology::crossbar ? hop_latency_ : 0;
  state_.schedule(head + (enters ? ramp_latency_ + switching : hop_latency_), 0, Event::packet, id);
  if (enters) make_next(packet.source, head + duration);
}

void Packets::arrive(const Packet& packet, Ticks tail) {
  Totals& totals = state_.tally.totals;
  const Count links = system_.noc.topology == NocTopology::crossbar ? 1 : packet.hops - 1;
  totals.transfers += 1;
  totals.transfer_ticks += real(tail - packet.made);
  totals.joules += link_joules_ * real(links);
  if (tail > end_) {
    end_ = tail;
    last_latency_ =
        2 * ramp_latency_ + links * hop_latency_ + (generator_.load > 0 ? packet.made - start_ : 0);
  }
  if (record_) state_.timeline.packets.push_back({packet.from, packet.to, packet.made, tail});
}

}  // namespace dfsim
