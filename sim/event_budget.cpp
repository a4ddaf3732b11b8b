#include "sim/event_budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "mapping/program/analysis.h"

namespace dfsim {

void limit_events(double needed, const char* remedy) {
  if (needed <= real(limits::events)) return;
  throw InputError(fmt::format("the run needs {:.3g} events or more, which is past the limit of {}; {}",
                               needed, with_commas(limits::events), remedy));
}

double events_of(const TrafficGenerator& generator) {
  const System& system = generator.system;
  const double packets = real(system.pes()) * real(generator.packets);
  constexpr double ramps = 2;
  const NocTopology topology = system.noc.topology;
  if (generator.pattern == Pattern::neighbor)
    return 4 * packets * (ramps + (topology == NocTopology::crossbar ? 0 : 1));
  if (topology == NocTopology::crossbar) return packets * ramps;
  // Two places on a line lie a third of it apart. On a ring, or from the middle, it is a quarter.
  const bool is_far = topology == NocTopology::dual_torus ||
                      (topology == NocTopology::mesh && generator.pattern != Pattern::hotspot);
  return packets * (ramps + real(system.routers().x + system.routers().y) / (is_far ? 3 : 4));
}

double events_of(const Program& program, RoutineId routine, const std::function<Count(RoutineId)>& copies,
                 const std::function<bool(const Step&)>& is_memoised) {
  std::map<RoutineId, double> known;
  const std::function<double(RoutineId)> count = [&](RoutineId id) {
    if (known.contains(id)) return known[id];
    double events = 0;
    const auto hops = [&](TransferId transfer) { return real(program.transfers[transfer].hops.size()); };
    for (const Thread& thread : program.routines[id].threads) {
      events += 1;
      for_each_step(thread, [&](const Step& step, double times) {
        // An idle after a send may share its event.
        if (step.kind == Step::Kind::idle &&
            (&step == thread.steps.data() || (&step)[-1].kind != Step::Kind::send))
          events += times;
        if (step.kind == Step::Kind::generate) events += times * events_of(program.generators[step.id]);
        if (step.kind == Step::Kind::call)
          events += times * (1 + (id == routine && is_memoised(step) ? 0 : count(step.id)));
        // A message takes its first link as it is sent, which needs no event.
        if (step.kind == Step::Kind::send)
          events += times * (hops(step.id) - (step.until == Until::posted ? 1 : 0));
        if (step.kind != Step::Kind::work) return;
        events += times;
        for (const TransferId stream : program.tasks[step.id].streams) events += times * (hops(stream) + 1);
      });
    }
    return known[id] = events * real(copies(id));
  };
  return count(routine);
}

}  // namespace dfsim
