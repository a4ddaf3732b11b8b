// Graphcore: stages that keep their weights on the chip. Each operator is a superstep of barrier, exchange
// and compute, which the system's `overhead.kernel` and `pe.overlaps_noc` describe.
#include "mapping/choice/knobs.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

std::vector<Knob> pipeline_knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all = usual_knobs(job, settings,
                                      {.micro_batch = job.workload.trains() ? 1 : 0,
                                       .schedule = Schedule::grouped,
                                       .recompute = {Recompute::none, Recompute::full}});
  drop_knobs(all, {"virtual_stages"});
  return all;
}

void run_supersteps(Plan& plan) {
  Machine machine(plan);
  schedule_pipeline(machine, StageLowering(machine, kernel_by_kernel(machine), {}).run());
}

}  // namespace

Strategy pipeline_strategy() {
  return {.name = "pipeline",
          .description = "Graphcore: stages resident in SRAM, in bulk-synchronous supersteps",
          .layout = {.grain = Layout::Grain::module, .ends_apart = true},
          .prefers_stages = true,
          .serial_layers = true,
          .knobs = pipeline_knobs,
          .deciding = passes::usual(),
          .lowering = {{"run-supersteps", run_supersteps}}};
}

}  // namespace dfsim
