#pragma once

#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mapping/job.h"
#include "mapping/program/program.h"
#include "mapping/settings.h"

namespace dfsim {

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
  Bytes output;  ///< What each micro-batch carries on to the next stage.
  Bytes stash;   ///< What each micro-batch leaves until its backward pass.
};

/// The choices of passes that hold for any batch. A pass keeps one that is already made, which is how many
/// steps share one mapping.
struct Decisions {
  std::vector<Cut> cuts;  ///< Where each stage but the first begins, with all layers unrolled.
  /// The PEs of each forward operator, with all layers unrolled, if the strategy places kernels.
  std::vector<Region> regions;
  std::set<std::string> whole_modules;  ///< As "block.module": those that each chip of a tp group runs whole.
};

class MemoryPolicy;

/// How a strategy lays a replica over its chips.
struct Layout {
  enum class Grain : std::uint8_t { layer, module, op, column };
  Grain grain = Grain::layer;            ///< The finest cut between stages.
  bool replicas_inside = false;          ///< Replicas lie closer together than stages do.
  const MemoryPolicy* memory = nullptr;  ///< Null for kernels that take turns on the whole chip.
};

/// What the SRAM that kernels leave free holds of data whose home is off the chip.
struct KeptOnChip {
  double weight_share = 0;
  Bytes activations;  ///< Room for those between two operators.
  Bytes prefetched;   ///< Room for the next weights.
  Bytes total;
};

/// What was decided about a job. A strategy's passes fill it in, and lowering only reads it.
struct Mapping {
  const Job* job;
  Settings settings;
  Layout layout;
  Decisions decisions;
  bool explains = true;  ///< False while many mappings are tried, and nobody reads why one does not fit.

  bool head_on_first_chip = false;  ///< The head is a stage of its own, on the embedding's chip.
  MicroBatch micro_batch;
  Count batch_parts = 1;  ///< The micro-batches that a replica's sequences are divided into.
  Count chunks_per_sequence = 1;
  Graph graph;  ///< Of one micro-batch, on the fullest chip of a tp group.
  std::vector<Stage> stages;
  std::vector<Resident> residents;
  KeptOnChip kept;

  const System& system() const { return job->system; }
  const Workload& workload() const { return job->workload; }
  template <class Options>
  const Options& options() const {
    return std::any_cast<const Options&>(settings.options);
  }
  /// The memory that holds data of that role.
  TierId tier_of(Role role) const;

  /// The tokens, or else the samples, of a micro-batch.
  Count rows() const;
  /// Of one replica, in a step.
  Count micro_batches() const { return batch_parts * chunks_per_sequence; }
  Count stage_count() const { return settings.pp * settings.virtual_stages + (head_on_first_chip ? 1 : 0); }
  /// Whether each chip of a tp group sends only its part of a training stage's activations. The receivers
  /// then gather the parts over their faster links.
  bool scatters() const;

  Count chip_of(Count slot) const {
    return slot * settings.tp * (layout.replicas_inside ? settings.data_ways() : 1);
  }
  CopyAxis tensor_axis() const { return {settings.tp, 1}; }
  /// The replicas, each with its cp chips side by side.
  CopyAxis data_axis() const {
    return {settings.data_ways(), settings.tp * (layout.replicas_inside ? 1 : settings.pp)};
  }
  /// Experts are divided over a tp group first. The replicas that share the rest of `ep` exchange tokens in
  /// each layer, and so move in step.
  CopyAxis expert_axis() const {
    return {settings.ep / std::gcd(settings.ep, settings.tp), data_axis().stride};
  }
  /// Those groups of replicas, which have the same experts and meet only to sum gradients.
  CopyAxis group_axis() const {
    const CopyAxis inner = expert_axis();
    return {settings.data_ways() / inner.count, inner.stride * inner.count};
  }
  CopyAxis axis_of(Group group) const;

  /// The chips that have one weight: FSDP divides it over `shards`, and there are so many such `copies`.
  struct Sharers {
    CopyAxis shards;
    CopyAxis copies;
  };
  Sharers sharers(bool of_experts) const;
  /// Whether the step's gradients and new weights travel layer by layer, beside its last and first passes.
  bool overlaps_update() const;
  /// The replicas that exchange anything before the step's end, and so move in step.
  CopyAxis coupled_axis() const;
};

/// A step in deciding a mapping. It throws DoesNotFit if the machine cannot hold what it has to place.
struct Pass {
  std::string_view name;
  void (*run)(Mapping& mapping);
  bool optional = false;  ///< The mapping is valid without it, so `mapping.disable_passes` may name it.
};

}  // namespace dfsim
