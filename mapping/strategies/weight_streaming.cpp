// Cerebras: one operator at a time has the wafer. Activations stay on it, weights stream in, gradients out.
#include <algorithm>

#include "base/errors.h"

#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

std::vector<Knob> streaming_knobs(const Job& job, const Settings& settings) {
  if (job.system.tiers.empty()) {
    throw InputError("strategy weight-streaming needs an off-chip memory to stream from, and " +
                     job.system.name + " has none; add one under system.memory");
  }
  std::vector<Knob> all = usual_knobs(job, settings, {.recompute = {Recompute::none, Recompute::full}});
  drop_knobs(all, {"layers_per_stage", "tp_hidden", "fsdp", "fsdp_stage", "sequence_parallel",
                   "virtual_stages", "schedule", "optimizer"});
  const std::vector<TierId> memories = job.system.memories();
  set_knob(all, place_knob("place.weights", &Settings::weights_in, job.system,
                           {memories.begin() + 1, memories.end()}));
  // Every micro-batch streams all weights again, so a large one is worth recomputing for.
  std::stable_partition(all.begin(), all.end(), [](const Knob& knob) { return knob.key != "recompute"; });
  return all;
}

}  // namespace

Strategy weight_streaming_strategy() {
  return {.name = "weight-streaming",
          .description = "Cerebras: activations on the wafer, weights streamed from off-chip memory",
          .tensor_parallel = false,
          .pipeline_parallel = false,
          .knobs = streaming_knobs,
          .passes = passes::usual(),
          .optimisations = {"overlap-input"},
          .lower = [](ProgramBuilder& builder) { return launch_kernels(builder); }};
}

}  // namespace dfsim
