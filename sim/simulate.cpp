#include "sim/simulate.h"

#include <algorithm>

#include "mapping/program/analysis.h"
#include "sim/contention.h"
#include "sim/executor.h"
#include "sim/usage.h"

namespace dfsim {
namespace {

/// Simulates a routine after those that it calls, which are memoised: once, or for each pattern of slow
/// chips.
class RoutineRunner {
 public:
  RoutineRunner(const Program& program, const SimulationOptions& options, const Contention& contention)
      : program_(program),
        options_(options),
        contention_(contention),
        ports_(program, options.fold),
        run_numbers_(program.routines.size(), none) {
    memo_.varies = [this](RoutineId routine, Count chip) { return varies(routine, chip); };
    memo_.is_memoised = [this](const Step& call) { return reuses(call); };
    memo_.run_of = [this](RoutineId routine, Count chip) { return run_number(routine, chip); };
    if (!program.slow_chips.empty() && !options.ideal) reach_ = reach_of_work(program);
  }

  /// Returns the runs, each after those that it calls.
  std::vector<RoutineRun> run_all(RoutineId root) && {
    memoise(root, 0);
    return std::move(memo_.runs);
  }

 private:
  bool reuses(const Step& call) const {
    return options_.fold && (options_.ideal || contention_.is_private(call));
  }

  bool varies(RoutineId routine, Count chip) const {
    if (reach_.empty()) return false;
    const auto slow = std::ranges::lower_bound(program_.slow_chips, chip);
    return slow != program_.slow_chips.end() && *slow < chip + reach_[routine];
  }

  /// A routine takes the same time wherever the slow chips lie at the same places within it.
  int& run_number(RoutineId routine, Count chip) {
    if (!varies(routine, chip)) return run_numbers_[routine];
    std::vector<Count> slow(std::ranges::lower_bound(program_.slow_chips, chip),
                            std::ranges::lower_bound(program_.slow_chips, chip + reach_[routine]));
    for (Count& place : slow) place -= chip;
    return varied_.try_emplace({routine, std::move(slow)}, none).first->second;
  }

  void memoise(RoutineId id, Count chip) {
    if (run_number(id, chip) != none) return;
    const Routine& routine = program_.routines[id];
    for (Count copy = 0; copy < (varies(id, chip) ? routine.copies() : 1); ++copy) {
      for (const Thread& thread : routine.threads) {
        for (const Step& step : thread.steps) {
          if (step.kind == Step::Kind::call && reuses(step))
            memoise(step.id, chip + routine.place_of(copy).chip + thread.chip + step.amount);
        }
      }
    }
    RoutineRun done = Executor(program_, id, chip, options_, ports_, memo_).run();
    run_number(id, chip) = static_cast<int>(memo_.runs.size());
    memo_.runs.push_back(std::move(done));
  }

  const Program& program_;
  const SimulationOptions& options_;
  const Contention& contention_;
  Ports ports_;
  std::vector<Count> reach_;
  std::vector<int> run_numbers_;
  std::map<std::pair<RoutineId, std::vector<Count>>, int> varied_;
  Memo memo_;
};

/// How often a memoised run is called on one chip, and when it is first called.
struct Uses {
  double times = 0;
  double copies = 1;
  Ticks first = max_ticks;
};

/// A run is written out where it is first used on a chip; its other uses are counts on those rows.
void append(Timeline& into, const RoutineRun& run, Count chip, const Uses& uses) {
  const Timeline& timeline = run.timeline;
  into.parts.push_back({run.routine, chip, uses.first, uses.times, into.tasks.size(), into.transfers.size(),
                        into.calls.size(), into.jumps.size()});
  const Shift shift{chip, uses.first, uses.times, uses.copies};
  into.tasks.append(timeline.tasks, shift);
  into.transfers.append(timeline.transfers, shift);
  into.calls.append(timeline.calls, shift);
  into.packets.append(timeline.packets, shift);
  into.memory.append(timeline.memory, shift);
  for (const Jump& jump : timeline.jumps) {
    into.jumps.push_back({jump.routine, chip, jump.start + uses.first, jump.period, jump.periods});
  }
}

/// Walks from the main run down to those that it calls, and places each on its chips.
Timeline join_timelines(const std::vector<RoutineRun>& runs) {
  Timeline timeline;
  std::map<CallSite, Uses, std::greater<>> sites{
      {{static_cast<int>(runs.size()) - 1, 0}, {.times = 1, .first = 0}}};
  for (const auto& [site, uses] : sites) {
    const auto [index, chip] = site;
    const RoutineRun& run = runs[index];
    append(timeline, run, chip, uses);
    for (const auto& [callee, calls] : run.calls) {
      Uses& below = sites[{callee.first, callee.second + chip}];
      below.times += uses.times * calls.times;
      below.copies = uses.copies * real(run.copies);
      below.first = std::min(below.first, uses.first + calls.first);
    }
  }
  return timeline;
}

std::pair<TimeByCause, Count> round_and_events(const std::vector<RoutineRun>& runs) {
  std::optional<TimeByCause> round;
  Count events = 0;
  for (const RoutineRun& run : runs) {
    events += run.events;
    if (run.round && (!round || run.round->total() > round->total())) round = run.round;
  }
  return {round.value_or(runs.back().time), events};
}

}  // namespace

Outcome simulate(const Program& program, const SimulationOptions& options) {
  const Contention contention(program);
  std::vector<RoutineRun> runs = RoutineRunner(program, options, contention).run_all(program.main);
  Outcome outcome{usage_of_a_round(program, runs)};
  std::tie(outcome.time, outcome.events) = round_and_events(runs);
  outcome.totals.add(runs.back().totals, 1 / real(program.rounds));
  if (options.record) outcome.timeline = join_timelines(runs);
  for (const Resident& resident : program.residents)
    outcome.peak_bytes[{resident.chip, resident.tier}] += resident.bytes.real();

  const RoutineId path = program.path == none ? program.main : program.path;
  const SimulationOptions ideal{.ideal = true};
  outcome.critical_path = RoutineRunner(program, ideal, contention).run_all(path).back().time;
  return outcome;
}

std::pair<Ticks, Count> time_of_a_round(const Program& program, const SimulationOptions& options) {
  const auto [time, events] =
      round_and_events(RoutineRunner(program, options, Contention(program)).run_all(program.main));
  return {time.total(), events};
}

std::map<RoutineId, double> ticks_by_routine(const Program& program) {
  std::vector<RoutineRun> runs = RoutineRunner(program, {}, Contention(program)).run_all(program.main);
  return usage_of_a_round(program, runs).routine_ticks;
}

}  // namespace dfsim
