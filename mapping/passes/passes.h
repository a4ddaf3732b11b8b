#pragma once

#include "mapping/mapping.h"

/// The deciding passes that strategies share, in the order in which they use them.
namespace dfsim::passes {

/// Divides the batch into items, and builds the graph of one, with the experts of the busiest chip. It adopts
/// what `mapping.file` has decided.
void build(Plan& plan);

/// Reduces the graph to the fullest share of a tp group, and inserts the collectives that then become due:
///   up[n] -> activation -> down[k]   becomes   up[n/tp] -> activation -> down[k/tp] -> all-reduce
void shard(Plan& plan);

/// Lets each chip of a tp group send only its part of a training stage's activations. The receivers gather
/// them over their faster links.
void scatter(Plan& plan);

/// Where a strategy cuts inside layers, finds the cuts that make the slowest stage fastest while all fit.
void balance(Plan& plan);

/// Cuts the graph into stages: where that is decided, as `layers_per_stage` says, or into equally many
/// layers.
void cut(Plan& plan);

/// Lists what stays in each memory, and throws DoesNotFit if one is overfull.
void account_memory(Plan& plan);

/// All of those, but for the optional ones that a strategy has no use for.
std::vector<Pass> usual(const std::vector<std::string_view>& but_for = {});

}  // namespace dfsim::passes
