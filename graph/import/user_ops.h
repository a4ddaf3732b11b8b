#pragma once

#include <string>
#include <vector>

#include "base/schema.h"
#include "graph/ir/graph.h"

namespace dfsim {

using Shape = std::vector<Count>;

Wide elements_of(const Shape& shape);
std::string to_text(const Shape& shape);

/// The keys of an operator in a user's graph.
const std::vector<KeySpec>& operator_keys();

/// Gives `op`, whose name and reads are set, its kind and work from its keys and the `shapes` of the block's
/// tensors. Returns the shape of its result.
Shape describe_operator(Op& op, Reader& in, const Block& block, const std::vector<Shape>& shapes);

/// Decides how a tp group divides a block's operators. A product with weights is divided by columns if its
/// result reaches only such products, through element-wise operators and attention; these are then divided by
/// rows, and reduced (Shoeybi et al., 2019). Any other product with weights is divided by rows.
void choose_splits(Block& block, const std::vector<Shape>& shapes);

}  // namespace dfsim
