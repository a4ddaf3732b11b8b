// GPUs and CPUs: one kernel after another on the whole chip, with operands in off-chip memory.
#include <algorithm>

#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

std::vector<Knob> kernel_knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all = usual_knobs(job, settings, {.prefers_sram = false});
  all.push_back(dispatch_knob(job.system));
  return all;
}

bool is_pointwise(const Op& op) {
  return op.kind == OpKind::pointwise || op.kind == OpKind::add;
}

StepRoutines launch_fused_kernels(ProgramBuilder& builder) {
  if (!builder.mapping().settings.enables("fuse-pointwise")) return launch_kernels(builder);
  // Inference libraries also fuse pointwise work into the product before it, unless that is grouped. Training
  // keeps its output.
  const auto fuses = [trains = builder.mapping().workload().trains()](const Op& previous, const Op& next) {
    const bool follows = std::ranges::count(next.reads, previous.writes[0].tensor, &Access::tensor) > 0;
    if (next.phase == Phase::update) return true;
    return follows && is_pointwise(next) &&
           (is_pointwise(previous) || (!trains && previous.kind == OpKind::matmul && previous.experts == 0));
  };
  return launch_kernels(builder, {fuses});
}

}  // namespace

Strategy kernels_strategy() {
  return {.name = "kernels",
          .description = "GPUs and CPUs: kernel by kernel, from off-chip memory",
          .layout = {.replicas_inside = true},
          .serial_layers = true,
          .knobs = kernel_knobs,
          .passes = passes::usual(),
          .optimisations = {"scatter", "overlap-update", "fuse-pointwise"},
          .lower = launch_fused_kernels};
}

}  // namespace dfsim
