#pragma once

#include <functional>
#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/workload.h"
#include "mapping/program/program.h"
#include "mapping/settings.h"

namespace dfsim {

/// What is to be mapped, and onto what.
struct Job {
  System system;
  Count chips = 1;
  Workload workload;
  Keys own_mapping;  ///< The `shards`, `cuts` and `regions` of `mapping.file`.
};

/// A place in a list of forward operators: inside operator `op`, after `fraction` of it.
struct Cut {
  Count op = 0;
  double fraction = 0;
  friend auto operator<=>(const Cut&, const Cut&) = default;
};

/// The operators of a block between two cuts, `repeat` times.
struct Segment {
  int block;
  Cut from;
  Cut to;
  Count repeat = 1;

  /// How much of the forward operator `origin` lies inside, as the fractions where that part starts and ends.
  std::pair<double, double> part_of(Count origin) const;
  friend auto operator<=>(const Segment&, const Segment&) = default;
};

/// A stretch of the graph that one group of tp chips runs.
struct Stage {
  Count slot = 0;  ///< Its place along the pipeline's chips, from 0 to pp - 1.
  std::vector<Segment> segments;
  Bytes output;  ///< What each item carries on to the next stage.
  Bytes stash;   ///< What each item leaves until its backward pass.
};

/// The choices that passes make. A pass keeps one that is already made, which is how the steps of
/// `generate` share one mapping.
struct Decisions {
  std::vector<Cut> cuts;  ///< Where each stage but the first begins, with all layers unrolled.
  std::vector<Region>
      regions;  ///< Of each forward operator, with all layers unrolled, if kernels are placed.
  std::set<std::string> whole_modules;  ///< As "block.module": those that each chip of a tp group runs whole.
};

/// How a strategy lays a replica over its chips.
struct Layout {
  enum class Grain : std::uint8_t { layer, module, op, column };
  Grain grain = Grain::layer;  ///< The finest cut between stages.
  /// In training, the embedding and the head share the first chip, which takes no layers unless it is told
  /// to.
  bool ends_apart = false;
  /// Replicas lie closer together than stages do.
  bool replicas_inside = false;
  /// Every operator has PEs and buffers of its own, all at once.
  bool spatial = false;
};

/// What optional passes switch on, for the passes after them to carry out.
struct Optimisations {
  bool scatters = false;      ///< Each chip of a tp group sends only its part of a stage's output.
  bool evens_pace = false;    ///< Kernels that run side by side get PEs by their need, not equally many.
  bool deep_buffers = false;  ///< A buffer holds the items that are on a longer way to the same kernel.
  bool overlaps = false;      ///< Work that uses different units runs at the same time.
  bool multicasts = false;    ///< One message serves all cores that need the same operand.
};

/// What the passes of a strategy work on. The last of them leaves a complete `program`.
struct Plan {
  const Job* job;
  Settings settings;
  Layout layout;
  Decisions decisions;
  bool explains = true;  ///< False while many mappings are tried, and nobody reads why one does not fit.

  Slice slice;
  Count micro_batches = 1;  ///< Of one replica.
  Count chunks = 1;         ///< Of one sequence.
  Graph graph;              ///< Of one slice, on the fullest chip of a tp group.
  std::vector<Stage> stages;
  Program program;
  Count sections = 0;
  Optimisations optimisations;
  /// Whether an operator joins the kernel of the one before it. Without it, none does.
  std::function<bool(const Op& previous, const Op& next)> fuses;

  const System& system() const { return job->system; }
  const Workload& workload() const { return job->workload; }
  Count items() const { return micro_batches * chunks; }
  Count stage_count() const { return settings.pp * settings.virtual_stages + (returns_to_first() ? 1 : 0); }
  /// Whether the head is a stage of its own, on the embedding's chip.
  bool returns_to_first() const;
  Count chip_of(Count slot) const { return slot * settings.tp * (layout.replicas_inside ? settings.dp : 1); }
  CopyAxis tensor_axis() const { return {settings.tp, 1}; }
  CopyAxis data_axis() const {
    return {settings.dp, settings.tp * (layout.replicas_inside ? 1 : settings.pp)};
  }
  /// Experts are divided over a tp group first. The replicas that share the rest of `ep` exchange tokens in
  /// each layer, and so move in step.
  CopyAxis expert_axis() const {
    return {settings.ep / std::gcd(settings.ep, settings.tp), data_axis().stride};
  }
  /// Those groups of replicas, which have the same experts and meet only to sum gradients.
  CopyAxis group_axis() const {
    const CopyAxis inner = expert_axis();
    return {settings.dp / inner.count, inner.stride * inner.count};
  }
};

/// A step of a strategy. It throws DoesNotFit if the machine cannot hold what it has to place.
struct Pass {
  std::string_view name;
  void (*run)(Plan& plan);
  bool optional = false;  ///< The mapping is valid without it, so `mapping.disable_passes` may name it.
};

/// The optional pass that switches an optimisation on.
template <bool Optimisations::*flag>
Pass switch_on(std::string_view name) {
  return {name, [](Plan& plan) { plan.optimisations.*flag = true; }, true};
}

}  // namespace dfsim
