// A strategy of one's own: each module of a layer, its attention or its MLP, becomes a single kernel. The
// program is the whole dfsim command line, with `mapping.strategy=fused-modules` added.
#include "mapping/choice/knobs.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "tools/cli/command_line.h"

namespace {

using namespace dfsim;

std::vector<Knob> knobs(const Job& job, const Settings& settings) {
  return usual_knobs(job, settings, {.weights_on_chip = false, .activations_on_chip = false});
}

void launch_modules(Plan& plan) {
  const auto fuses = [](const Op& previous, const Op& next) { return previous.module == next.module; };
  Machine machine(plan);
  plan.fuses = fuses;
  schedule_pipeline(machine, StageLowering(machine, kernel_by_kernel(machine), {}).run());
}

}  // namespace

int main(int argc, char** argv) {
  strategies().push_back({.name = "fused-modules",
                          .description = "An example: one kernel for each module of a layer",
                          .serial_layers = true,
                          .knobs = knobs,
                          .deciding = passes::usual(),
                          .lowering = {{"launch-modules", launch_modules}}});
  return cli::main(argc, argv);
}
