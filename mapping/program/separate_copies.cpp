#include "mapping/program/separate_copies.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

bool copies_meet(const Program& program, const Routine& routine) {
  const auto leaves_its_copy = [&](const Step& step) {
    return step.kind == Step::Kind::send &&
           std::ranges::any_of(program.transfers[step.id].hops,
                               [](const Hop& hop) { return hop.shift != 0; });
  };
  return std::ranges::any_of(routine.threads, [&](const Thread& thread) {
    return std::ranges::any_of(thread.steps, leaves_its_copy);
  });
}

bool spans_chips(const CopyAxis& axis) {
  return axis.count > 1 && axis.stride > 0;
}

}  // namespace

void separate_copies(Program& program) {
  if (program.slow_chips.empty()) return;
  const std::vector<Count> reach = reach_of_work(program);
  std::vector<RoutineId> new_ids;
  for (Routine& routine : std::exchange(program.routines, {})) {
    for (Thread& thread : routine.threads) {
      for (Step& step : thread.steps) step.id = step.kind == Step::Kind::call ? new_ids[step.id] : step.id;
    }
    if (reach[new_ids.size()] == 0 || std::ranges::none_of(routine.axes, spans_chips) ||
        copies_meet(program, routine)) {
      new_ids.push_back(program.add(std::move(routine)));
      continue;
    }
    Routine all{.name = routine.name + " on each chip", .threads = {{routine.name}}};
    std::ranges::copy_if(routine.axes, std::back_inserter(all.axes), spans_chips);
    std::erase_if(routine.axes, spans_chips);
    all.threads[0].call(program.add(std::move(routine)));
    new_ids.push_back(program.add(std::move(all)));
  }
  const auto renumber = [&](RoutineId& id) { id = id == none ? none : new_ids[id]; };
  for (Resource& resource : program.resources) renumber(resource.section);
  renumber(program.main);
  renumber(program.path);
  renumber(program.update);
}

}  // namespace dfsim
