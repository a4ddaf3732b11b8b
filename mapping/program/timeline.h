#pragma once

#include <vector>

#include "mapping/program/program.h"

namespace dfsim {

/// A task, a transfer or a folded call that took place.
struct Span {
  std::int32_t id;
  Cause cause;  ///< What most of its time went to.
  Count chip;
  Ticks start;
  Ticks end;
  double repeats = 1;  ///< Times that it happens, one after another, on that chip.
  double copies = 1;   ///< Symmetric chips or replicas that do the same.
};

/// A packet of synthetic traffic, between two routers.
struct PacketSpan {
  std::int32_t from;
  std::int32_t to;
  Ticks start;
  Ticks end;
};

struct MemoryChange {
  Count chip;
  TierId tier;
  Ticks time;
  double held;  ///< Above what is resident.
};

/// The run jumped over `periods` repeats of the `period` that ended at `start`.
struct Jump {
  RoutineId routine;
  Count chip;
  Ticks start;
  Ticks period;
  Count periods;
};

/// What a port of a resource has carried. Times are in ticks.
struct Load {
  double busy = 0;
  double waited = 0;
  double bytes = 0;
  double compute_floor = 0;

  void add(const Load& other, double times) {
    busy += other.busy * times;
    waited += other.waited * times;
    bytes += other.bytes * times;
    compute_floor += other.compute_floor * times;
  }
};

struct PortLoad {
  ResourceId resource;
  std::int32_t port;
  Count chip;
  Load load;
};

/// What happened when.
struct Timeline {
  std::vector<Span> tasks;
  std::vector<Span> transfers;
  std::vector<Span> calls;
  std::vector<PacketSpan> packets;
  std::vector<MemoryChange> memory;
  std::vector<Jump> jumps;
};

}  // namespace dfsim
