// Cerebras: every operator of every layer is a kernel with PEs of its own, and micro-batches flow through
// all.
#include <algorithm>

#include "mapping/passes/memory.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/whole_graph/passes.h"

namespace dfsim {
namespace {

/// All kernels are on the chip at once, each with data and buffers of its own.
class PlacedKernels final : public MemoryPolicy {
 public:
  void adjust(Footprint& footprint) const override {
    footprint.stored[index_of(Role::activation)] = footprint.output * 2;
    footprint.workspace = {};
  }
  bool shares_weights() const override { return false; }
  double usable_share(const System& system, TierId tier) const override {
    return system.lies_on_pes(tier) ? system.compiler.fill : 1;
  }
  /// A kernel keeps at least one sequence, since attention's gradient needs all of its chunks.
  Count in_flight(const Mapping& mapping, Count /*stage*/) const override {
    return mapping.chunks_per_sequence;
  }
};

/// A micro-batch holds a kernel until its busiest expert is done. Once there are more sequences than kernels
/// on a token's way, they go further together, and keep more of the experts at work.
Count sequences_together(const Workload& workload, const Settings& settings) {
  constexpr Count kernels_a_layer = 14;
  if (workload.experts() == 0 || !workload.decodes()) return 1;
  return ceil_div(workload.samples(),
                  settings.dp * settings.replicas * workload.model()->layers * kernels_a_layer);
}

Knob replicas_knob(const Job& job, const Settings& settings) {
  const Count most =
      std::min({ceil_div(job.workload.samples(), settings.dp), job.system.pe.grid.x, Count{8}});
  std::vector<Count> copies;
  for (Count count = 2; count <= most && job.system.software.has("replicas"); count *= 2)
    copies.push_back(count);
  return {"replicas", {}, open_or(values_for(&Settings::replicas, copies))};
}

std::vector<Knob> whole_graph_knobs(const Job& job, const Settings& settings) {
  const Workload& workload = job.workload;
  std::vector<Knob> all = usual_knobs(job, settings, {.micro_batch = sequences_together(workload, settings)});
  drop_knobs(all, {"cp", "tp_hidden", "fsdp", "fsdp_stage", "keep.activations", "sequence_parallel",
                   "virtual_stages", "schedule", "optimizer"});
  // The host hands a stencil's tiles over one by one.
  if (workload.as<Stencil>() != nullptr) drop_knobs(all, {"micro_batch"});
  // Training stashes a whole sequence however it is cut, so tiny chunks would save next to nothing.
  if (workload.model() != nullptr && !workload.decodes())
    set_knob(all,
             chunk_knob(job, settings, job.system.compiler.tile_tokens, workload.trains() ? 3 : SIZE_MAX));
  if (workload.trains()) set_knob(all, recompute_knob({Recompute::none, Recompute::attention}));
  // A stencil's replicas would queue for one host, and so differ.
  if (workload.has_layers()) all.push_back(replicas_knob(job, settings));
  const auto allocations = [](const std::vector<Allocation>& each) {
    return values_for(&WholeGraphOptions::allocation, each);
  };
  // Training keeps the pipeline full. The decode steps of `generate` weigh otherwise than its prefill.
  const bool infers = workload.has_layers() && !workload.trains();
  all.push_back({.key = "allocation",
                 .fallbacks = allocations({infers ? Allocation::both : Allocation::pace}),
                 .refined = workload.generates() ? allocations({Allocation::latency}) : Knob::Values()});
  all.insert(all.end(), {{"placement", {{"adjacent"}}}, {"seed"}});
  return all;
}

std::any read_whole_graph_options(Reader& in, const Settings& /*shared*/) {
  const WholeGraphOptions options{in.choice_or("placement", Arrangement::adjacent), in.count("seed"),
                                  in.choice_or("allocation", Allocation::pace)};
  if (in.has("seed") && options.arrangement == Arrangement::adjacent)
    in.entry("seed").reject("only mapping.placement=shuffled uses it; remove this key");
  return options;
}

}  // namespace

Strategy whole_graph_strategy() {
  static const PlacedKernels memory;
  std::vector<Pass> all = passes::usual_with({"balance", passes::balance_demand, true});
  all.insert(std::ranges::find(all, "account-memory", &Pass::name), {"adopt-regions", passes::adopt_regions});
  all.push_back({"allocate-and-place", passes::allocate_and_place});
  return {.name = "whole-graph",
          .description = "Cerebras: a placed kernel for each operator of each layer, all resident",
          .layout = {.grain = Layout::Grain::op, .memory = &memory},
          .tensor_parallel = false,
          .keys = {{"placement", types::choice<Arrangement>(), "",
                    "Kernels next to those they feed, or in random order"},
                   {"allocation", types::choice<Allocation>(), "",
                    "Sizes kernels for an even pace, for the sum of their times, or for both as the "
                    "micro-batches weigh them"},
                   {"seed", types::count(1e15).or_zero(), "1", "The seed of a shuffled placement"}},
          .read_options = read_whole_graph_options,
          .knobs = whole_graph_knobs,
          .passes = all,
          .optimisations = {"even-pace", "deepen-buffers"},
          .lower = connect_kernels};
}

}  // namespace dfsim
