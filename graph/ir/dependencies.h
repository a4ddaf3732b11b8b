#pragma once

#include <vector>

#include "graph/ir/graph.h"

namespace dfsim {

/// One operator's need of a tensor that another writes.
struct Dependency {
  int producer;
  int consumer;
  Access access;
};

/// All dependencies through activations and caches, in the order of their consumers.
std::vector<Dependency> dependencies(const Block& block);

/// An order that the operators can run in. Throws an InputError that names a cycle.
std::vector<int> topological_order(const Block& block);

/// For each operator, the heaviest path from it to the block's end, its own `weights` entry included.
std::vector<double> path_to_end(const Block& block, const std::vector<double>& weights);

}  // namespace dfsim
