// Cerebras: one operator at a time has the wafer. Activations stay on it, weights stream in, gradients out.
#include <algorithm>

#include "base/errors.h"
#include "mapping/choice/knobs.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

std::vector<Knob> streaming_knobs(const Job& job, const Settings& settings) {
  const std::vector<MemoryTier>& tiers = job.system.tiers;
  if (tiers.empty()) {
    throw InputError("strategy weight-streaming needs an off-chip memory to stream from, and " +
                     job.system.name + " has none; add one under system.memory");
  }
  std::vector<Knob> all = usual_knobs(job, settings, {.recompute = {Recompute::none, Recompute::full}});
  drop_knobs(all, {"layers_per_stage", "sequence_parallel", "virtual_stages", "schedule", "optimizer"});
  Knob weights{"place.weights"};
  for (const MemoryTier& tier : tiers) weights.values.push_back(tier.name);
  set_knob(all, std::move(weights));
  // Every micro-batch streams all weights again, so a large one is worth recomputing for.
  std::stable_partition(all.begin(), all.end(), [](const Knob& knob) { return knob.key != "recompute"; });
  return all;
}

void stream_weights(Plan& plan) {
  Machine machine(plan);
  schedule_pipeline(machine, StageLowering(machine, kernel_by_kernel(machine), {}).run());
  const Seconds loading = plan.system().host.load_time * ceil_div(plan.workload().batch, plan.settings.dp);
  if (!plan.workload().has_model() || !plan.workload().trains() || !loading) return;
  // Each wafer's input workers prepare the next batch meanwhile, and the slower of the two sets the pace.
  Routine step{.name = "step and input", .lanes = {{"wafers"}}};
  if (plan.optimisations.overlaps) step.lanes.push_back({"input workers"});
  machine.host_work(step.lanes.back(), "load the next batch", loading);
  step.lanes.front().call(plan.program.main);
  plan.program.main = plan.program.add(std::move(step));
}

}  // namespace

Strategy weight_streaming_strategy() {
  return {
      .name = "weight-streaming",
      .description = "Cerebras: activations on the wafer, weights streamed from off-chip memory",
      .tensor_parallel = false,
      .pipeline_parallel = false,
      .knobs = streaming_knobs,
      .deciding = passes::usual({"balance", "scatter"}),
      .lowering = {switch_on<&Optimisations::overlaps>("overlap-input"), {"stream-weights", stream_weights}}};
}

}  // namespace dfsim
