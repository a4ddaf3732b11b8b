#pragma once

#include <functional>

#include "mapping/program/program.h"

namespace dfsim {

/// Throws an InputError if a run needs more than `limits::events`. `remedy` says what would need fewer.
void limit_events(double needed, const char* remedy);

/// The events of a traffic generator, on average.
double events_of(const TrafficGenerator& generator);

/// The fewest events that a routine takes if each round of its loops is played. `copies` gives the copies of
/// a routine that are played, and `is_memoised` the calls that take an earlier play's time.
double events_of(const Program& program, RoutineId routine, const std::function<Count(RoutineId)>& copies,
                 const std::function<bool(const Step&)>& is_memoised);

}  // namespace dfsim
