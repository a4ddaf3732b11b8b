#include "mapping/program/analysis.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"

namespace dfsim {
namespace {

using Kind = Step::Kind;

void require(bool holds, const std::string& where, std::string_view problem) {
  if (!holds) throw RunError(fmt::format("'{}' {}", where, problem));
}

template <class List>
bool in_range(std::int32_t id, const List& list) {
  return id >= 0 && id < std::ssize(list);
}

void check_transfer(const Program& program, const Transfer& transfer) {
  require(!transfer.hops.empty(), transfer.name, "has no route");
  const Resource* first = nullptr;
  for (const Hop& hop : transfer.hops) {
    if (hop.resource == none) continue;
    require(in_range(hop.resource, program.resources), transfer.name, "crosses a link that does not exist");
    const Resource& link = program.resources[hop.resource];
    first = first == nullptr ? &link : first;
    require(hop.port >= 0 && hop.port < link.ports, transfer.name, "uses a port that does not exist");
    require(link.sharing == first->sharing, transfer.name, "mixes exclusive and fair links");
    require(hop.child != none, transfer.name, "ends on a link");
  }
}

void check_thread(const Program& program, RoutineId id, const Thread& thread) {
  const Routine& routine = program.routines[id];
  int depth = 0;
  for (const Step& step : thread.steps) {
    depth += step.kind == Kind::loop ? 1 : 0;
    depth -= step.kind == Kind::end_loop ? 1 : 0;
    require(depth >= 0 && depth <= max_loop_depth, thread.name, "nests its loops too deep");
    if (step.kind == Kind::work)
      require(in_range(step.id, program.tasks), thread.name, "runs an unknown task");
    if (step.kind == Kind::call)
      require(step.id >= 0 && step.id < id, thread.name, "calls a routine that is not before its own");
    if (step.kind == Kind::signal || step.kind == Kind::receive) {
      require(in_range(step.id, routine.queues), thread.name, "uses an unknown queue");
    }
    if (step.kind != Kind::send) continue;
    require(in_range(step.id, program.transfers), thread.name, "sends an unknown transfer");
    for (const Hop& hop : program.transfers[step.id].hops) {
      require(hop.queue == none || in_range(hop.queue, routine.queues), thread.name,
              "sends to an unknown queue");
    }
  }
}

}  // namespace

double model_flops(const Program& program) {
  std::vector<double> flops;
  for (const Routine& routine : program.routines) {
    double sum = 0;
    for (const Thread& thread : routine.threads) {
      for_each_step(thread, [&](const Step& step, double times) {
        if (step.kind == Kind::work) sum += times * program.tasks[step.id].model_flops;
        if (step.kind == Kind::call) sum += times * flops[step.id];
      });
    }
    flops.push_back(sum * real(routine.copies()));
  }
  return flops.at(program.main) / real(program.rounds);
}

std::vector<Count> reach_of_work(const Program& program) {
  std::vector<Count> reaches;
  for (const Routine& routine : program.routines) {
    Count reach = 0;
    for (const Thread& thread : routine.threads) {
      for (const Step& step : thread.steps) {
        if (step.kind == Kind::work) reach = std::max(reach, thread.chip + 1);
        if (step.kind == Kind::call && reaches[step.id] > 0)
          reach = std::max(reach, thread.chip + step.amount + reaches[step.id]);
      }
    }
    reaches.push_back(reach == 0 ? 0 : reach + routine.place_of(routine.copies() - 1).chip);
  }
  return reaches;
}

Ticks uncontended_time(const Transfer& transfer) {
  Ticks latency = 0;
  Ticks slowest = 0;
  for (const Hop& hop : transfer.hops) {
    latency += hop.latency;
    slowest = std::max(slowest, hop.duration);
  }
  return latency + slowest;
}

Ticks length_without_waits(const Program& program, const Thread& thread,
                           const std::vector<Ticks>& routine_lengths) {
  Wide length = 0;
  for_each_step(thread, [&](const Step& step, double times) {
    Ticks each = step.kind == Kind::idle ? step.amount : 0;
    if (step.kind == Kind::work)
      each = program.tasks[step.id].launch.total() + program.tasks[step.id].time.total();
    if (step.kind == Kind::call) each = routine_lengths[step.id];
    if (step.kind == Kind::send && step.until == Until::delivered)
      each = uncontended_time(program.transfers[step.id]);
    if (step.kind == Kind::send && step.until == Until::left)
      each = program.transfers[step.id].hops[0].duration;
    length += Wide{each} * static_cast<Count>(times);
  });
  if (length > max_ticks) reject_too_long();
  return static_cast<Ticks>(length);
}

std::vector<Ticks> lengths_without_waits(const Program& program) {
  std::vector<Ticks> lengths;
  for (const Routine& routine : program.routines) {
    Ticks longest = 0;
    for (const Thread& thread : routine.threads)
      longest = std::max(longest, length_without_waits(program, thread, lengths));
    lengths.push_back(longest);
  }
  return lengths;
}

std::vector<double> runs_of_tasks(const Program& program, bool over_copies) {
  std::vector<double> calls(program.routines.size());
  std::vector<double> runs(program.tasks.size());
  calls[program.main] = 1 / real(program.rounds);
  // A routine calls only those before it.
  for (RoutineId id = program.main; id >= 0; --id) {
    const Routine& routine = program.routines[id];
    const double each = calls[id] * (over_copies ? real(routine.copies()) : 1);
    for (const Thread& thread : routine.threads) {
      for_each_step(thread, [&](const Step& step, double times) {
        if (step.kind == Kind::call) calls[step.id] += each * times;
        if (step.kind == Kind::work) runs[step.id] += each * times;
      });
    }
  }
  return runs;
}

std::vector<double> least_ticks(const Program& program) {
  std::vector<double> least;
  for (const Routine& routine : program.routines) {
    double busiest = 0;
    for (const Thread& thread : routine.threads) {
      double busy = 0;
      for_each_step(thread, [&](const Step& step, double times) {
        if (step.kind == Kind::work)
          busy += times * real(program.tasks[step.id].launch.total() + program.tasks[step.id].time.total());
        if (step.kind == Kind::call) busy += times * least[step.id];
        // A flow may end a tick before its rounded duration does.
        if (step.kind == Kind::send && step.until != Until::posted)
          busy += times * real(program.transfers[step.id].hops[0].duration - 1);
      });
      busiest = std::max(busiest, busy);
    }
    least.push_back(busiest);
  }
  return least;
}

void check_well_formed(const Program& program) {
  require(in_range(program.main, program.routines), "the program", "has no main routine");
  for (const Task& task : program.tasks)
    require(in_range(task.resource, program.resources), task.name, "is not placed");
  for (const Transfer& transfer : program.transfers) check_transfer(program, transfer);
  for (RoutineId id = 0; id < std::ssize(program.routines); ++id) {
    for (const Thread& thread : program.routines[id].threads) check_thread(program, id, thread);
  }
}

}  // namespace dfsim
