// GPUs and CPUs: one kernel after another on the whole chip, with operands in off-chip memory.
#include <algorithm>

#include "mapping/choice/knobs.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

std::vector<Knob> kernel_knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all =
      usual_knobs(job, settings, {.weights_on_chip = false, .activations_on_chip = false});
  all.push_back({"dispatch", {"trace"}});
  return all;
}

bool is_pointwise(const Op& op) {
  return op.kind == OpKind::pointwise || op.kind == OpKind::add;
}

void fuse_pointwise(Plan& plan) {
  // Inference libraries also fuse pointwise work into the product before it; training keeps that output.
  plan.fuses = [trains = plan.workload().trains()](const Op& previous, const Op& next) {
    const bool follows = std::ranges::count(next.reads, previous.writes[0].tensor, &Access::tensor) > 0;
    if (next.phase == Phase::update) return true;
    return follows && is_pointwise(next) &&
           (is_pointwise(previous) || (!trains && previous.kind == OpKind::matmul));
  };
}

void launch_kernels(Plan& plan) {
  Machine machine(plan);
  schedule_pipeline(machine, StageLowering(machine, kernel_by_kernel(machine), {}).run());
}

}  // namespace

Strategy kernels_strategy() {
  return {.name = "kernels",
          .description = "GPUs and CPUs: kernel by kernel, from off-chip memory",
          .layout = {.replicas_inside = true},
          .serial_layers = true,
          .knobs = kernel_knobs,
          .deciding = passes::usual(),
          .lowering = {{"fuse-pointwise", fuse_pointwise, true}, {"launch-kernels", launch_kernels}}};
}

}  // namespace dfsim
