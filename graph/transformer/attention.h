#pragma once

#include "graph/transformer/invocation.h"

namespace dfsim {

/// Adds a layer's attention, from the QKV projection to the output projection, and returns its output.
/// A token attends to at most `window` tokens, unless that is zero. A chunk of a prompt attends to as much as
/// the prompt's average chunk does.
TensorId add_attention(BlockBuilder& out, TensorId x, const Invocation& call, Count window);

}  // namespace dfsim
