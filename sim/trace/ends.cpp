#include "sim/trace/ends.h"

#include <algorithm>

namespace dfsim::trace {
namespace {

ResourceId home_of(const Thread& thread, const Program& program) {
  for (const Step& step : thread.steps) {
    if (step.kind != Step::Kind::work) continue;
    const ResourceId resource = program.tasks[step.id].resource;
    if (program.resources[resource].region.pes() > 0) return resource;
  }
  return none;
}

}  // namespace

Count Ends::to_chip(Count chip) const {
  if (shift == 0 || axis.stride == 0) return chip + chips;
  const Count place = chip / axis.stride % axis.count;
  return chip + chips + ((place + shift) % axis.count - place) * axis.stride;
}

std::vector<Ends> ends_of_transfers(const Program& program) {
  std::vector<Ends> ends(program.transfers.size());
  for (const Routine& routine : program.routines) {
    std::vector<ResourceId> homes;
    std::vector<int> receivers(routine.queues.size(), none);
    for (const Thread& thread : routine.threads) {
      for (const Step& step : thread.steps) {
        if (step.kind == Step::Kind::receive) receivers[step.id] = static_cast<int>(homes.size());
      }
      homes.push_back(home_of(thread, program));
    }
    for (std::size_t sender = 0; sender < homes.size(); ++sender) {
      for (const Step& step : routine.threads[sender].steps) {
        if (step.kind != Step::Kind::send) continue;
        Ends& end = ends[step.id];
        end.from = homes[sender];
        const std::vector<Hop>& hops = program.transfers[step.id].hops;
        const auto last = std::ranges::find_if(hops, [](const Hop& hop) { return hop.queue != none; });
        if (last == hops.end() || receivers[last->queue] == none) continue;
        end.to = homes[receivers[last->queue]];
        end.chips = routine.threads[receivers[last->queue]].chip - routine.threads[sender].chip;
        end.shift = last->shift;
        if (!routine.axes.empty()) end.axis = routine.axes.front();
      }
    }
  }
  return ends;
}

}  // namespace dfsim::trace
