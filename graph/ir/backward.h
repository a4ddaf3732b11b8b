#pragma once

#include "graph/ir/graph.h"

namespace dfsim {

enum class Optimizer : std::uint8_t { adam, lamb, sgd };
constexpr auto names(Optimizer /*tag*/) {
  return name_list("adam", "lamb", "sgd");
}

enum class Recompute : std::uint8_t { none, attention, full };
constexpr auto names(Recompute /*tag*/) {
  return name_list("none", "attention", "full");
}

/// Appends the gradient of each forward operator, last first. Weight gradients are summed in `accumulate`.
void derive_backward(Block& block, Format accumulate);

/// Repeats forward operators just before the backward pass needs them, so that their outputs need not be
/// kept.
void add_recomputation(Block& block, Recompute recompute);

/// Appends the optimiser's step for each operator that has weights.
void add_update(Block& block, Optimizer optimizer, Format master_weights);

/// The forward tensors that the backward pass reads: what a micro-batch leaves behind until then.
std::vector<TensorId> stashed_tensors(const Block& block);

}  // namespace dfsim
