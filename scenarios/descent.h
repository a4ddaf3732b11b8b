#pragma once

#include <cmath>

#include "scenarios/scenario.h"

namespace dfsim {

/// What a descent may spend, in units of about a microsecond of one core. They are counted from operators,
/// tasks and events and not on a clock, so that the answer is the same on every machine.
constexpr double effort_of_a_run = 450'000;

struct DescentOptions {
  double effort = effort_of_a_run;
  /// Also tries what seldom gains: named collective algorithms, and a knob's every value.
  bool thorough = false;
  bool must_time = false;  ///< Even if there is nothing to compare.
  Keys start;              ///< A `mapping` section to begin at, in place of the usual first guesses.
};

struct FoundMapping {
  Count chips = 1;         ///< Those that have work.
  Keys keys;               ///< The `mapping` section: the user's keys, and what the descent has set.
  bool fits = false;       ///< It is known to.
  double time = INFINITY;  ///< If it was simulated.
};

/// Looks for the fastest values of what `keys` leave open, on at most the job's chips. From a few first
/// guesses it moves one step at a time, in the parallelism or in a knob, while the simulated time falls. If
/// nothing fits, the answer is what comes closest, and choose_mapping then says why.
FoundMapping descend(const Job& job, const Strategy& strategy, const Keys& keys,
                     const DescentOptions& options = {});

/// A run's mapping. Where the system has several strategies for the workload, the scenario becomes the one
/// that is fastest, since each may bring software of its own.
FoundMapping settle(Scenario& scenario);

/// The job on its first chips.
Job on_first_chips(Job job, Count chips);

}  // namespace dfsim
