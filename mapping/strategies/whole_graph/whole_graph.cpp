// Cerebras: every operator of every layer is a kernel with PEs of its own, and items flow through them all.
#include "mapping/choice/knobs.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/whole_graph/passes.h"

namespace dfsim {
namespace {

/// An item holds a kernel until its busiest expert is done. Once there are more sequences than kernels on a
/// token's way, they go further together, and keep more of the experts at work.
Count sequences_together(const Workload& workload, const Settings& settings) {
  constexpr Count kernels_a_layer = 14;
  if (!workload.model.experts || !workload.decodes()) return 1;
  return ceil_div(workload.batch, settings.dp * settings.replicas * workload.model.layers * kernels_a_layer);
}

std::vector<Knob> whole_graph_knobs(const Job& job, const Settings& settings) {
  const Count tile = job.system.compiler.tile_tokens;
  std::vector<Knob> all =
      usual_knobs(job, settings, {.micro_batch = sequences_together(job.workload, settings), .chunk = tile});
  drop_knobs(all, {"sequence_parallel", "virtual_stages", "schedule", "optimizer"});
  // The host hands a stencil's tiles over one by one.
  if (job.workload.kind == WorkloadKind::stencil) drop_knobs(all, {"micro_batch"});
  if (job.workload.has_model() && !job.workload.decodes()) {
    Knob chunk{"chunk", piece_sizes(job.workload.seq_len, tile)};
    // Training stashes a whole sequence however it is cut, so tiny chunks would save next to nothing.
    constexpr std::size_t sizes_in_training = 3;
    if (job.workload.trains()) chunk.values.resize(std::min(chunk.values.size(), sizes_in_training));
    set_knob(all, std::move(chunk));
  }
  if (job.workload.trains()) set_knob(all, {"recompute", {"none", "attention"}});
  // A stencil's replicas would queue for one host, and so differ.
  if (job.workload.has_layers()) all.push_back({"replicas"});
  all.push_back({"placement", {"adjacent"}});
  all.push_back({"seed"});
  return all;
}

}  // namespace

Strategy whole_graph_strategy() {
  Strategy strategy{.name = "whole-graph",
                    .description = "Cerebras: a placed kernel for each operator of each layer, all resident",
                    .layout = {.grain = Layout::Grain::op, .spatial = true},
                    .tensor_parallel = false,
                    .knobs = whole_graph_knobs,
                    .deciding = passes::usual({"scatter"}),
                    .lowering = {switch_on<&Optimisations::deep_buffers>("deepen-buffers"),
                                 {"connect-kernels", passes::connect_kernels}}};
  strategy.deciding.push_back(switch_on<&Optimisations::evens_pace>("even-pace"));
  strategy.deciding.push_back({"allocate-and-place", passes::allocate_and_place});
  return strategy;
}

}  // namespace dfsim
