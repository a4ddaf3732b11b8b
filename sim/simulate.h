#pragma once

#include "sim/routine_run.h"

namespace dfsim {

/// What one round of a program took and used.
struct Outcome : Usage {
  TimeByCause time;
  TimeByCause critical_path;  ///< At datasheet figures.
  Totals totals;
  Count events = 0;
  Timeline timeline;  ///< Of all rounds.
};

/// Plays a program on the event core.
Outcome simulate(const Program& program, const SimulationOptions& options = {});

}  // namespace dfsim
