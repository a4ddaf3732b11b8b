// A strategy of one's own: each module of a layer, its attention or its MLP, becomes a single kernel. The
// program is the whole dfsim command line, with `mapping.strategy=fused-modules` and its key `mapping.fuse`.
#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "mapping/strategy.h"
#include "tools/cli/command_line.h"

namespace {

using namespace dfsim;

struct Options {
  bool fuses = true;
};

std::any read_options(Reader& in, const Settings& /*shared*/) {
  return Options{in.flag("fuse")};
}

std::vector<Knob> knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all = usual_knobs(job, settings, {.prefers_sram = false});
  all.push_back({.key = "fuse", .searched = values_for(&Options::fuses, {true, false})});
  return all;
}

StepRoutines launch_modules(ProgramBuilder& builder) {
  const bool fuses = builder.mapping().options<Options>().fuses;
  return launch_kernels(
      builder, {[=](const Op& previous, const Op& next) { return fuses && previous.module == next.module; }});
}

}  // namespace

int main(int argc, char** argv) {
  add_strategy({.name = "fused-modules",
                .description = "An example: one kernel for each module of a layer",
                .serial_layers = true,
                .keys = {{"fuse", types::flag(), "true", "Whether a module is one kernel"}},
                .read_options = read_options,
                .knobs = knobs,
                .passes = passes::usual(),
                .lower = launch_modules});
  return cli::main(argc, argv);
}
