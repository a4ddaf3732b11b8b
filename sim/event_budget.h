#pragma once

#include <functional>

#include "mapping/program/program.h"

namespace dfsim {

/// Throws an InputError if a run needs more than `limits::events`. `remedy` says what would need fewer.
void limit_events(double needed, const char* remedy);

/// The events of a traffic generator, on average.
double events_of(const TrafficGenerator& generator);

/// The fewest events that a routine takes if no loop is fast-forwarded. `copies` says how many copies of a
/// routine are simulated, and `is_memoised` which calls take the time of an earlier run.
double events_of(const Program& program, RoutineId routine, const std::function<Count(RoutineId)>& copies,
                 const std::function<bool(const Step&)>& is_memoised);

}  // namespace dfsim
