#pragma once

#include <vector>

#include "sim/routine_run.h"

namespace dfsim {

/// Sums what the last play used, with all that it calls, and takes it out of the plays.
Usage usage_of_a_round(const Program& program, std::vector<RoutineRun>& plays);

}  // namespace dfsim
