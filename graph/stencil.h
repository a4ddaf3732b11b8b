#pragma once

#include "graph/ir/graph.h"

namespace dfsim {

enum class Encoding : std::uint8_t { conv, dense, direct };
constexpr auto names(Encoding /*tag*/) {
  return name_list("conv", "dense", "direct");
}

/// Jacobi's iteration for Laplace's equation, in tiles.
struct Stencil {
  Grid tile;
  Count depth = 1;  ///< Above 1 in three dimensions.
  Count elements = 1;
  Count iterations = 1;
  Encoding encoding = Encoding::conv;
  bool masked = false;

  Count tile_elements() const { return tile.size() * depth; }
  Count tiles() const { return ceil_div(elements, tile_elements()); }
  Count neighbours() const { return depth > 1 ? 6 : 4; }
  /// What the answer needs: each neighbour weighted, and their sum.
  Flops useful_flops() const { return Flops(Wide{elements} * iterations * (2 * neighbours() - 1)); }
  /// What the encoding does for it, its multiplications by zero included.
  Flops delivered_flops() const;
};

/// The forward graph of `tiles` tiles, with a layer for each iteration.
Graph stencil_graph(const Stencil& stencil, Count tiles, Format format);

}  // namespace dfsim
