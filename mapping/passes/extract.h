#pragma once

#include <vector>

#include "mapping/mapping.h"

namespace dfsim {

/// The pieces that an operator can be cut into: the columns of its weights, or the tokens of its cache.
Count cuttable_units(const Block& block, const Op& op);

/// The part of an operator between two fractions. The parts of a matrix product sum to it exactly.
Op part_of(const Block& block, Op op, double from, double to);
/// The same for a size.
Wide part_of(Wide size, double from, double to);

/// The operators from `first` up to `last`, with their tensors. Those that others need are marked as
/// escaping.
Block extract(const Block& block, std::size_t first, std::size_t last);
/// The same for many extracts of one block, each at a cost that follows its own size and not the block's.
class Extractor {
 public:
  explicit Extractor(const Block& block);
  Block operator()(std::size_t first, std::size_t last) const;

 private:
  const Block* block_;
  std::vector<int> reads_;
};

/// What a segment does in one phase, once.
Block extract(const Graph& graph, const Segment& segment, Phase phase);

/// Appends an extract to the one that runs before it, joining them at the tensor that passes between them.
void concatenate(Block& first, const Block& second);

}  // namespace dfsim
