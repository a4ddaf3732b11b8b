#pragma once

#include "graph/ir/graph.h"

namespace dfsim {

enum class Encoding : std::uint8_t { conv, dense, direct };
constexpr auto names(Encoding /*tag*/) {
  return name_list("conv", "dense", "direct");
}

/// A star stencil, in tiles. With a radius of 1 it is Jacobi's iteration for Laplace's equation.
struct Stencil {
  Grid tile;
  Count depth = 1;  ///< Above 1 in three dimensions.
  Count radius = 1;
  Count elements = 1;
  Count iterations = 1;
  Encoding encoding = Encoding::conv;
  bool masked = false;

  Count tile_elements() const { return tile.size() * depth; }
  Count tiles() const { return ceil_div(elements, tile_elements()); }
  /// The inputs of one output. Jacobi's iteration leaves out the centre, and wider stencils weigh it too.
  Count points() const { return (depth > 1 ? 6 : 4) * radius + (radius > 1 ? 1 : 0); }
  /// What the answer needs: each point weighted, and their sum.
  Flops useful_flops() const { return Flops(Wide{elements} * iterations * (2 * points() - 1)); }
  /// What the encoding does for it, its multiplications by zero included.
  Flops delivered_flops() const;
};

/// The forward graph of `tiles` tiles, with a layer for each iteration.
Graph stencil_graph(const Stencil& stencil, Count tiles, Format format);

}  // namespace dfsim
