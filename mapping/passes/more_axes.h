#pragma once

#include "mapping/mapping.h"

namespace dfsim {

/// Turns a block that is sharded along one axis into one whose matrices are cut both ways (Pope et al.,
/// 2022):
///   up[h, n/tp] -> activation -> down[n/tp, h] -> all-reduce(h)   becomes, with tp = x * y,
///   up[h/x, n/y] -> reduce-scatter over x -> activation -> all-gather over x -> down[n/y, h/x] ->
///   all-reduce(h/x) over y
void divide_hidden_width(Block& block, const Mapping& mapping);

/// Adds what the chips that share a sequence exchange in attention. For a prompt they gather its keys and
/// values, and in training scatter their gradients. In decoding they sum their partial outputs.
void share_context(Block& block, Count ways);

}  // namespace dfsim
