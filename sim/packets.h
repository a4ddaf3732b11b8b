#pragma once

#include <span>
#include <vector>

#include "arch/fabric.h"
#include "sim/state.h"

namespace dfsim {

/// Plays synthetic traffic on a NoC. Packets are made as they are due and routed hop by hop, so memory
/// follows what is in flight. They use the same ports, and the same cut-through, as listed transfers.
class Packets {
 public:
  Packets(const TrafficGenerator& generator, const Program& program, State& state, std::int32_t chip,
          bool record);

  /// Plays the first of `events`, and those after it that are packets too. Returns how many.
  std::size_t play(std::span<const Event> events);
  bool finished() const { return packets_.live() == 0; }
  /// Once finished: when the last packet has arrived, and how much of that time was latency or had no load.
  Ticks end() const { return end_; }
  Ticks last_latency() const { return last_latency_; }

 private:
  struct Packet {
    Fabric::Port port;  ///< That its head asks for next.
    Fabric::Node from;
    Fabric::Node to;
    std::int32_t hops;
    std::int32_t source;
    std::int32_t network;
    Ticks made;
  };
  /// One PE.
  struct Source {
    Point pe;
    Count sent = 0;  ///< With the four of a `neighbor` packet counted apart.
    Ticks due = 0;
    std::uint64_t random;
    std::int32_t in_flight = 0;
    bool is_held_back = false;
  };

  /// Makes the source's next packet, which cannot enter before `earliest`.
  void make_next(int source, Ticks earliest);
  std::optional<Point> destination(Source& source);
  Fabric::Port next_port(const Packet& packet, int id) const;
  void advance(int id);
  void arrive(const Packet& packet, Ticks tail);

  const TrafficGenerator& generator_;
  const System& system_;
  Fabric fabric_;
  State& state_;
  bool record_;
  int first_port_;
  Ticks start_;
  Ticks cycle_;
  Ticks link_time_;
  Ticks ramp_time_;
  Ticks hop_latency_;
  Ticks ramp_latency_;
  double bytes_;
  double link_joules_;
  Count window_;  ///< The most packets of one PE in flight.
  std::vector<Source> sources_;
  Pool<Packet> packets_;
  std::vector<std::vector<Fabric::Port>> routes_;  ///< By packet, if there are dead links.
  Ticks end_;
  Ticks last_latency_ = 0;
};

}  // namespace dfsim
