#pragma once

#include <vector>

#include "sim/routine_run.h"

namespace dfsim {

/// Sums what the last run used, with all that it calls, and moves that out of `runs`.
Usage usage_of_a_round(const Program& program, std::vector<RoutineRun>& runs);

}  // namespace dfsim
