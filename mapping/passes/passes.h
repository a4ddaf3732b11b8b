#pragma once

#include "mapping/mapping.h"

/// The passes that strategies share, in the order in which they use them.
namespace dfsim::passes {

/// Divides the batch into micro-batches, and builds the graph of one, with the experts of the busiest chip.
/// It adopts what `mapping.file` has decided.
void build(Mapping& mapping);

/// Reduces the graph to the fullest share of a tp group, and inserts the collectives that then become due:
///   up[n] -> activation -> down[k]   becomes   up[n/tp] -> activation -> down[k/tp] -> all-reduce
void shard(Mapping& mapping);

/// Where a strategy cuts inside layers, finds the cuts that make the slowest stage fastest while all fit.
void balance(Mapping& mapping);

/// How a strategy's own `balance` differs from that one.
struct Balancing {
  bool embedding_apart = false;  ///< The first stage takes no layers.
  bool by_work = false;          ///< Operators weigh what they take on one PE, and not as kernels on all.
  /// In place of either, the weight of each forward operator, block after block.
  std::vector<double> weights;
};
void balance(Mapping& mapping, const Balancing& how);

/// Cuts the graph into stages: where that is decided, as `layers_per_stage` says, or into equally many
/// layers.
void cut(Mapping& mapping);

/// Lists what stays in each memory, and throws DoesNotFit if one is overfull.
void account_memory(Mapping& mapping);

/// Gives the SRAM that is left to the activations between operators, the next weights, and a part of all
/// weights.
void use_spare_sram(Mapping& mapping);

/// All of those, and the same with a strategy's `own` in place of the one of its name.
std::vector<Pass> usual();
std::vector<Pass> usual_with(Pass own);

}  // namespace dfsim::passes
