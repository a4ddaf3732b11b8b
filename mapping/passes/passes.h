#pragma once

#include "mapping/plan.h"

/// The deciding passes that strategies share, in the order in which they use them.
namespace dfsim::passes {

/// Divides the batch into items, and builds the graph of one.
void build(Plan& plan);

/// Reduces the graph to the fullest share of a tp group, and inserts the collectives that then become due:
///   up[n] -> activation -> down[k]   becomes   up[n/tp] -> activation -> down[k/tp] -> all-reduce
void shard(Plan& plan);

/// Cuts the graph into stages: as `layers_per_stage` says, or so that the slowest is fastest and all fit.
void cut(Plan& plan);

/// Lists what stays in each memory, and throws DoesNotFit if one is overfull.
void account_memory(Plan& plan);

/// Those four.
std::vector<Pass> usual();

}  // namespace dfsim::passes
