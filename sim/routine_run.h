#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/limits.h"
#include "mapping/program/program.h"
#include "sim/trace/timeline.h"

namespace dfsim {

struct SimulationOptions {
  bool fold = true;  ///< Folds symmetric copies, memoises routines and fast-forwards loops.
  /// Finds the critical path: rates are the datasheet's, a hop takes only its latency, and nothing waits.
  bool ideal = false;
  bool record = false;
  /// Is called every few milliseconds of a long run, with its events so far and its share done, if known.
  std::function<void(Count events, std::optional<double> share)> progress;
};

/// Sums over a run, which count folded copies and fast-forwarded periods too.
struct Totals {
  double transfers = 0;
  double transfer_ticks = 0;  ///< From when each was due to when it arrived.
  double joules = 0;
  double model_flops = 0;
  std::array<double, limits::memory_tiers> tier_bytes{};  ///< Moved to and from each off-chip tier.

  void add(const Totals& other, double times) {
    transfers += other.transfers * times;
    transfer_ticks += other.transfer_ticks * times;
    joules += other.joules * times;
    model_flops += other.model_flops * times;
    for (std::size_t tier = 0; tier < tier_bytes.size(); ++tier)
      tier_bytes[tier] += other.tier_bytes[tier] * times;
  }
};

/// A call of a memoised routine: the number of its run, and the chip that the call starts on.
using CallSite = std::pair<int, Count>;

struct Calls {
  double times = 0;
  Ticks first = max_ticks;  ///< When the first call began.
};

/// What a run has used. Chips that a symmetry folds away are not listed.
struct Usage {
  std::vector<PortLoad> loads;  ///< By chip, resource and port.
  std::map<std::pair<Count, TierId>, double> peak_bytes;
  std::map<std::pair<Count, ResourceId>, double> pe_ticks;  ///< Busy PEs x time, of each group of PEs.
  std::map<RoutineId, double> routine_ticks;
};

/// One run of a routine through the event core. Chips count from the routine's first, and times from its
/// start.
struct RoutineRun {
  RoutineId routine = none;
  TimeByCause time;                  ///< Split by cause along the chain of events that ended the run.
  std::optional<TimeByCause> round;  ///< The longest time between a thread's last two marks.
  Totals totals;                     ///< They include the memoised runs that it calls.
  Usage usage;                       ///< It leaves out the memoised runs that it calls.
  std::vector<std::pair<CallSite, Calls>> calls;
  Count copies = 1;  ///< How many copies each simulated copy stands for.
  Count events = 0;
  Timeline timeline;
};

}  // namespace dfsim
