#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "arch/fabric.h"
#include "sim/state.h"

namespace dfsim {

/// Plays synthetic traffic on a NoC. Packets are made as they are due and routed hop by hop, so memory
/// follows what is in flight. This class makes them and counts their arrivals; a subclass moves them.
class Packets {
 public:
  struct Setting {
    const TrafficGenerator& generator;
    const Program& program;
    State& state;
    std::int32_t chip;
    bool record;
  };
  /// Through routers with virtual channels, or without any, through queues that have no limit.
  static std::unique_ptr<Packets> start(const Setting& setting);

  Packets(const Packets&) = delete;
  Packets& operator=(const Packets&) = delete;
  virtual ~Packets() = default;

  /// Plays the first of `events`, and those after it that are packets too. Returns how many.
  std::size_t play(std::span<const Event> events);
  /// The hops since the last call that had no event of their own.
  Count take_uncounted_events() { return std::exchange(uncounted_events_, 0); }
  bool finished() const { return in_flight_ == 0; }
  /// Once finished: when the last packet has arrived, and how much of that time was latency or had no load.
  Ticks end() const { return end_; }
  Ticks last_latency() const { return last_latency_; }

 protected:
  struct Trip {
    Fabric::Node from;
    Fabric::Node to;
    std::int32_t source;
    std::int32_t network;
    Ticks made;  ///< Its latency counts from here.
  };

  explicit Packets(const Setting& setting);

  int sources() const { return static_cast<int>(sources_.size()); }
  /// The next packet of a source that is ready for it at `earliest`.
  std::optional<Trip> make(int source, Ticks earliest);
  /// `hops` counts the ports that it has crossed before the way out.
  void arrive(const Trip& trip, Count hops, Ticks tail);
  PortState& port(Fabric::Port number) { return state_.ports->states[first_port_ + number]; }

  const System& system_;
  const Fabric fabric_;
  State& state_;
  const Bytes bytes_;
  const Ticks cycle_;
  const Ticks link_time_;
  const Ticks ramp_time_;
  const Ticks hop_latency_;
  const Ticks ramp_latency_;
  /// From a PE to its router, and in a crossbar through it.
  const Ticks entry_latency_;
  Count uncounted_events_ = 0;

 private:
  /// One PE.
  struct Source {
    Point pe;
    Count sent = 0;  ///< With the four of a `neighbor` packet counted apart.
    Ticks due = 0;
    std::uint64_t random;
  };

  virtual void advance(std::span<const Event> events) = 0;
  std::optional<Point> destination(Source& source);

  const TrafficGenerator& generator_;
  bool record_;
  int first_port_;
  Ticks start_;
  double link_joules_;
  std::vector<Source> sources_;
  Count in_flight_ = 0;
  Ticks end_;
  Ticks last_latency_ = 0;
};

std::unique_ptr<Packets> through_open_queues(const Packets::Setting& setting);
std::unique_ptr<Packets> through_routers(const Packets::Setting& setting);

}  // namespace dfsim
