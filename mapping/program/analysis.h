#pragma once

#include <string>
#include <vector>

#include "mapping/program/program.h"

namespace dfsim {

/// Calls `visit(step, times)` for each step of a thread that is not a loop, with how often its loops run it.
template <class Visit>
void for_each_step(const Thread& thread, const Visit& visit) {
  std::vector<double> times{1};
  for (const Step& step : thread.steps) {
    if (step.kind == Step::Kind::loop) {
      times.push_back(times.back() * real(step.amount));
    } else if (step.kind == Step::Kind::end_loop) {
      times.pop_back();
    } else {
      visit(step, times.back());
    }
  }
}

/// The model's FLOPs that the program performs in one round, over all copies.
double model_flops(const Program& program);

/// How often each task runs in one round: over all copies, or on one of each.
std::vector<double> runs_of_tasks(const Program& program, bool over_copies);

/// For each routine, the chips from its first up to the last on which it, or one that it calls, runs a task.
std::vector<Count> reach_of_work(const Program& program);

/// The time from sending a transfer to its last delivery, if nothing is in its way.
Ticks uncontended_time(const Transfer& transfer);

/// How long a thread takes if it never waits, given the lengths of the routines that it calls.
Ticks length_without_waits(const Program& program, const Thread& thread,
                           const std::vector<Ticks>& routine_lengths);

/// The same for each routine. It is the true length of a scheduled one.
std::vector<Ticks> lengths_without_waits(const Program& program);

/// For each routine, a time that no run of it can beat: what its busiest thread does itself, without waits.
std::vector<double> least_ticks(const Program& program);

/// Throws a RunError that names what is malformed: a dangling id, a mixed route, loops nested too deep.
void check_well_formed(const Program& program);

}  // namespace dfsim
