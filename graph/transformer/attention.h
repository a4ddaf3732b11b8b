#pragma once

#include "graph/ir/block_builder.h"
#include "graph/workload.h"

namespace dfsim {

/// Adds a layer's attention, from the QKV projection to the output projection, and returns its output.
/// A token attends to at most `window` tokens, unless that is zero. A slice that is a chunk of a sequence
/// attends to as much as the sequence's average chunk does.
TensorId add_attention(BlockBuilder& out, TensorId x, const Workload& workload, Slice slice, Count window);

}  // namespace dfsim
