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

}  // namespace

std::unique_ptr<Packets> Packets::start(const Setting& setting) {
  return setting.generator.system.noc.virtual_channels > 0 ? through_routers(setting)
                                                           : through_open_queues(setting);
}

Packets::Packets(const Setting& setting)
    : system_(setting.generator.system),
      fabric_(system_),
      state_(setting.state),
      bytes_(setting.generator.bytes),
      cycle_(to_ticks(Seconds(1 / system_.clock.real()))),
      link_time_(to_ticks(system_.noc.link_time(bytes_, 1))),
      ramp_time_(to_ticks(system_.noc.ramp_time(bytes_, 1))),
      hop_latency_(to_ticks(system_.noc.hop_latency)),
      ramp_latency_(to_ticks(system_.noc.ramp_latency)),
      entry_latency_(ramp_latency_ + (system_.noc.topology == NocTopology::crossbar ? hop_latency_ : 0)),
      generator_(setting.generator),
      record_(setting.record),
      first_port_(state_.ports->find(generator_.links, setting.chip, 0)),
      start_(state_.now),
      link_joules_(setting.program.resources[generator_.links].energy.real() * bytes_.real()),
      end_(state_.now) {
  std::uint64_t seeds = generator_.seed;
  sources_.reserve(system_.pes());
  for (Count y = 0; y < system_.pe.grid.y; ++y) {
    for (Count x = 0; x < system_.pe.grid.x; ++x) {
      if (!system_.faults.dead_pes.contains({x, y}))
        sources_.push_back({.pe = {x, y}, .due = start_, .random = next_random(seeds)});
    }
  }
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

std::optional<Packets::Trip> Packets::make(int id, Ticks earliest) {
  Source& source = sources_[id];
  const Count fan = generator_.pattern == Pattern::neighbor ? 4 : 1;
  std::optional<Point> to;
  for (; !to; ++source.sent) {
    if (source.sent == generator_.packets * fan) return std::nullopt;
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
  ++in_flight_;
  return Trip{from, target, id, network, generator_.load > 0 ? source.due : earliest};
}

std::size_t Packets::play(std::span<const Event> events) {
  events = events.first(
      std::ranges::find_if(events, [](const Event& event) { return event.kind() != Event::packet; }) -
      events.begin());
  advance(events);
  return events.size();
}

void Packets::arrive(const Trip& packet, Count hops, Ticks tail) {
  --in_flight_;
  Totals& totals = state_.tally.totals;
  const Count links = system_.noc.topology == NocTopology::crossbar ? 1 : hops - 1;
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
