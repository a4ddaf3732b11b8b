// Graphcore: stages that keep their weights on the chip. Each operator is a superstep of barrier, exchange
// and compute, which the system's `overhead.kernel` and `pe.overlaps_noc` describe.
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

/// In training, the embedding has the first chip to itself.
bool keeps_embedding_apart(const Workload& workload) {
  return workload.model() != nullptr && workload.is_whole_network() && workload.trains();
}

/// The head joins it there, so that a tied table is stored once. 1F1B has no way back to the first chip.
void place_head(Mapping& mapping) {
  const Workload& workload = mapping.workload();
  mapping.head_on_first_chip = keeps_embedding_apart(workload) && workload.as<Transformer>()->has_head() &&
                               mapping.settings.pp > 1 && mapping.settings.schedule != Schedule::one_f_one_b;
}

void balance_layers(Mapping& mapping) {
  passes::balance(mapping, {.embedding_apart = keeps_embedding_apart(mapping.workload())});
}

}  // namespace

Strategy pipeline_strategy() {
  std::vector<Pass> all = passes::usual_with({"balance", balance_layers, true});
  all.insert(all.begin(), {"place-head", place_head});
  return {.name = "pipeline",
          .description = "Graphcore: stages resident in SRAM, in bulk-synchronous supersteps",
          .layout = {.grain = Layout::Grain::module},
          .prefers_stages = true,
          .serial_layers = true,
          .fewest_stages =
              [](const Workload& workload) { return Count{keeps_embedding_apart(workload) ? 2 : 1}; },
          .knobs = pipeline_knobs,
          .passes = all,
          .optimisations = {"scatter", "overlap-update"},
          .lower = [](ProgramBuilder& builder) { return launch_kernels(builder); }};
}

}  // namespace dfsim
