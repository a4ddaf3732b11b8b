#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "mapping/program/program.h"
#include "sim/trace/timeline.h"

namespace dfsim {

struct SimulationOptions {
  bool fold = true;
  /// Datasheet figures, no overheads, no contention, and latency alone for a hop: gives the critical path.
  bool ideal = false;
  bool record = false;
  /// Hears every few milliseconds of a long play: its events so far, and its share done if that is known.
  std::function<void(Count events, std::optional<double> share)> progress;
};

/// Sums over a play, with each folded copy and repeat counted.
struct Totals {
  double transfers = 0;
  double transfer_ticks = 0;  ///< From when each was due to when it arrived.
  double joules = 0;
  double model_flops = 0;

  void add(const Totals& other, double times) {
    transfers += other.transfers * times;
    transfer_ticks += other.transfer_ticks * times;
    joules += other.joules * times;
    model_flops += other.model_flops * times;
  }
};

/// A routine that was played before and is used again: its play, and the chip that it is moved to.
using CallSite = std::pair<int, Count>;

struct Calls {
  double times = 0;
  Ticks first = max_ticks;  ///< When the first began.
};

/// What a run has used. Chips that a symmetry folds away are not listed.
struct Usage {
  std::vector<PortLoad> loads;  ///< By chip, resource and port.
  std::map<std::pair<Count, TierId>, double> peak_bytes;
  std::map<std::pair<Count, ResourceId>, double> pe_ticks;  ///< Busy PEs x time, of each group of PEs.
  std::map<RoutineId, double> routine_ticks;
  std::vector<double> tier_bytes;  ///< Moved to and from each off-chip tier, by all chips.
};

/// One run of a routine through the event core. Chips count from the routine's first, and times from its
/// start.
struct RoutineRun {
  RoutineId routine = none;
  TimeByCause time;                  ///< Along the chain of events that ended it.
  std::optional<TimeByCause> round;  ///< The longest between a thread's last two marks.
  Totals totals;                     ///< With those of the plays that it calls.
  Usage usage;                       ///< Its own, and of what it played in place.
  std::vector<std::pair<CallSite, Calls>> calls;
  Count copies = 1;  ///< That the played ones stand for, each.
  Count events = 0;
  Timeline timeline;
};

}  // namespace dfsim
