#include "graph/stencil.h"

#include "graph/ir/block_builder.h"

namespace dfsim {
namespace {

/// The inputs that the encoding multiplies for one output. A convolution takes depth as its channels.
Count taps(const Stencil& stencil) {
  const Count window = 2 * stencil.radius + 1;
  return std::array{window * window * stencil.depth, stencil.tile_elements(), stencil.points()}.at(
      index_of(stencil.encoding));
}

/// A dense layer keeps its boundary in its matrix, and a direct program leaves it alone.
bool has_mask(const Stencil& stencil) {
  return stencil.masked && stencil.encoding == Encoding::conv;
}

}  // namespace

Flops Stencil::delivered_flops() const {
  return Flops(Wide{elements} * iterations * (2 * taps(*this) - 1 + (has_mask(*this) ? 2 : 0)));
}

Graph stencil_graph(const Stencil& stencil, Count tiles, Format format) {
  BlockBuilder out("iteration", BlockKind::layer, format);
  const Wide elements = Wide{tiles} * stencil.tile_elements();
  const Count outputs =
      std::array{stencil.depth, stencil.tile_elements(), Count{1}}.at(index_of(stencil.encoding));
  TensorId x = out.linear(std::string(name_of(stencil.encoding)), out.input(elements),
                          {.rows = static_cast<Count>(elements / outputs),
                           .in = taps(stencil),
                           .out = outputs,
                           .format = format});
  // The windows overlap, so each input is read once however many of them use it.
  out.last_op().reads[0].elements = elements;
  if (stencil.encoding == Encoding::conv) {
    out.last_op().products[0].convolves = true;
    out.last_op().products[0].window_positions = stencil.tile.size();
  }
  if (has_mask(stencil)) {
    x = out.elementwise("mask", {x}, {.parameters = stencil.tile_elements()});
    x = out.elementwise("boundary", {x}, {.kind = OpKind::add, .parameters = stencil.tile_elements()});
  }
  Graph graph;
  graph.append(std::move(out).finish(x), stencil.iterations);
  return graph;
}

}  // namespace dfsim
