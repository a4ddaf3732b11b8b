#pragma once

#include <vector>

#include "mapping/program/program.h"
#include "sim/trace/spill_buffer.h"

namespace dfsim {

/// A task, a transfer or a memoised call that took place.
struct Span {
  std::int32_t id;
  Cause cause;  ///< What most of its time went to.
  Count chip;
  Ticks start;
  Ticks end;
  double repeats = 1;  ///< How often it happens on that chip, one time after another.
  double copies = 1;   ///< How many symmetric chips or replicas it stands for.

  void shift(const Shift& by) {
    chip += by.chips;
    start += by.delay;
    end += by.delay;
    repeats *= by.repeats;
    copies *= by.copies;
  }
};

/// A packet of synthetic traffic, between two routers.
struct PacketSpan {
  std::int32_t from;
  std::int32_t to;
  Ticks start;
  Ticks end;

  void shift(const Shift& by) {
    start += by.delay;
    end += by.delay;
  }
};

struct MemoryChange {
  Count chip;
  TierId tier;
  Ticks time;
  double held;  ///< The bytes that are held besides those that are resident.

  void shift(const Shift& by) {
    chip += by.chips;
    time += by.delay;
  }
};

/// The run was fast-forwarded over `periods` repeats of the `period` that ended at `start`.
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

/// One run of a routine on one chip. Its rows begin at the given ones, and end where those of the next part
/// begin.
struct Part {
  RoutineId routine;
  Count chip;
  Ticks start;
  double repeats;
  std::size_t tasks;
  std::size_t transfers;
  std::size_t calls;
  std::size_t jumps;
};

/// What happened when.
struct Timeline {
  SpillBuffer<Span> tasks;
  SpillBuffer<Span> transfers;
  SpillBuffer<Span> calls;  ///< Their ids are those of routines.
  SpillBuffer<PacketSpan> packets;
  SpillBuffer<MemoryChange> memory;
  std::vector<Jump> jumps;
  std::vector<Part> parts;  ///< The main routine's run comes first.
};

}  // namespace dfsim
