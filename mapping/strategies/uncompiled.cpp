#include "mapping/strategies/uncompiled.h"

#include "mapping/lowering/collectives.h"

namespace dfsim {
namespace {

StepRoutines run_collective(ProgramBuilder& builder) {
  const CollectiveCall& call = *builder.mapping().workload().as<CollectiveCall>();
  Thread thread{"collective"};
  Collectives(builder).run(thread, call.kind, call.bytes, builder.mapping().tensor_axis());
  return {builder.add(Routine{.name = thread.name, .threads = {thread}})};
}

std::vector<Knob> collective_knobs(const Job& /*job*/, const Settings& /*settings*/) {
  const Knob::Values all = values_for(
      &Settings::algorithm,
      {Algorithm::automatic, Algorithm::ring, Algorithm::two_way_ring, Algorithm::tree, Algorithm::direct});
  return {{"algorithm", {all.front()}, all}, {"chunks"}};
}
std::vector<Knob> no_knobs(const Job& /*job*/, const Settings& /*settings*/) {
  return {};
}

}  // namespace

const Strategy* uncompiled_strategy(const Workload& workload) {
  static const Strategy collective{
      .name = "messages", .pipeline_parallel = false, .knobs = collective_knobs, .lower = run_collective};
  static const Strategy traffic{.name = "packets",
                                .tensor_parallel = false,
                                .pipeline_parallel = false,
                                .knobs = no_knobs,
                                .lower = send_traffic};
  static const Strategy halos = halo_strategy();
  static const Strategy on_one_chip = pe_collective_strategy();
  if (const auto* call = workload.as<CollectiveCall>())
    return call->among == Among::pes ? &on_one_chip : &collective;
  if (workload.as<NocTraffic>() != nullptr) return &traffic;
  const auto* stencil = workload.as<Stencil>();
  return stencil != nullptr && stencil->encoding == Encoding::direct ? &halos : nullptr;
}

}  // namespace dfsim
