#pragma once

#include "sim/routine_run.h"

namespace dfsim {

/// What one round of a program took and used.
struct Outcome : Usage {
  TimeByCause time;
  TimeByCause critical_path;  ///< The time of one micro-batch at the datasheet's rates.
  Totals totals;
  Count events = 0;
  Timeline timeline;  ///< It covers all rounds.
};

/// Simulates a program on the event core.
Outcome simulate(const Program& program, const SimulationOptions& options = {});

/// Gives only the time and the events, which is all that comparing two mappings needs.
std::pair<Ticks, Count> time_of_a_round(const Program& program, const SimulationOptions& options);

/// Gives only `Outcome::routine_ticks`, and so spares the second simulation that finds the critical path.
std::map<RoutineId, double> ticks_by_routine(const Program& program);

}  // namespace dfsim
