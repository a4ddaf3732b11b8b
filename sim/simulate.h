#pragma once

#include <map>
#include <vector>

#include "sim/play.h"

namespace dfsim {

/// What one round of a program took and used. Chips that a symmetry folds away are not listed.
struct Outcome {
  TimeByCause time;
  TimeByCause critical_path;  ///< At datasheet figures.
  Totals totals;
  std::vector<PortLoad> loads;
  std::map<std::pair<Count, TierId>, double> peak_bytes;
  std::map<std::pair<Count, ResourceId>, double> pe_ticks;
  std::map<RoutineId, double> routine_ticks;
  std::vector<double> tier_bytes;  ///< Moved to and from each off-chip tier, by all chips.
  Count events = 0;
  Timeline timeline;  ///< Of all rounds.
};

/// Plays a program on the event core.
Outcome simulate(const Program& program, const PlayOptions& options = {});

}  // namespace dfsim
