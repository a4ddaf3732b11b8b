#include "mapping/strategies/uncompiled.h"

#include "mapping/lowering/collectives.h"

namespace dfsim {
namespace {

void play_collective(Plan& plan) {
  Machine machine(plan);
  Lane lane{"collective"};
  Collectives(machine).run(lane, plan.workload().collective, plan.workload().bytes, plan.tensor_axis());
  plan.program.main = plan.program.add(Routine{.name = lane.name, .lanes = {lane}});
}

std::vector<Knob> collective_knobs(const Job& /*job*/, const Settings& /*settings*/) {
  return {{"algorithm", {"auto"}}, {"chunks", {"1"}}};
}
std::vector<Knob> no_knobs(const Job& /*job*/, const Settings& /*settings*/) {
  return {};
}

}  // namespace

const Strategy* uncompiled_strategy(const Workload& workload) {
  static const Strategy collective{.name = "messages",
                                   .pipeline_parallel = false,
                                   .knobs = collective_knobs,
                                   .lowering = {{"play-collective", play_collective}}};
  static const Strategy traffic{.name = "packets",
                                .tensor_parallel = false,
                                .pipeline_parallel = false,
                                .knobs = no_knobs,
                                .lowering = {{"play-traffic", passes::play_traffic}}};
  static const Strategy halos{.name = "halo-exchange",
                              .tensor_parallel = false,
                              .pipeline_parallel = false,
                              .knobs = no_knobs,
                              .deciding = {{"fit-blocks", passes::fit_blocks}},
                              .lowering = {{"exchange-halos", passes::exchange_halos}}};
  if (workload.kind == WorkloadKind::collective) return &collective;
  if (workload.kind == WorkloadKind::traffic) return &traffic;
  return workload.kind == WorkloadKind::stencil && workload.stencil.encoding == Encoding::direct ? &halos
                                                                                                 : nullptr;
}

}  // namespace dfsim
