#pragma once

#include "mapping/lowering/noc_routes.h"

namespace dfsim {

struct TiledOptions {
  std::optional<Grid> grid;
  bool tuned = false;
  bool sharded = false;
  Call call = Call::resident;
};

/// How a product is laid over the cores, in tiles. Each core owns a part of the output and works through it
/// block by block; for each block, slabs of both operands stream past it along the inner dimension.
struct Blocking {
  std::vector<Point> cores;  ///< Row by row.
  /// By core, if each reads its weights from one controller alone. Otherwise they are interleaved over all.
  std::vector<Count> controllers;
  Count columns = 1;
  Count rows = 1;
  Count block_rows = 1;
  Count block_columns = 1;
  Count slab = 1;    ///< Tiles deep.
  Count blocks = 1;  ///< A core.
  Count slabs = 1;   ///< A block.
};

/// What the cores multiply for an operator, or for each of its experts at work. Nothing if it is left to the
/// cost model.
std::optional<Product> product_on_cores(const Mapping& mapping, const Op& op);

/// Throws DoesNotFit if a core's memory cannot hold even the smallest blocks.
Blocking choose_blocking(const Mapping& mapping, const Product& shape);

/// The 2D multicast matmul of one operator, core by core. The first core of each row reads slabs of the left
/// operand and multicasts them along the row; the first of each column does so for the right operand.
/// Readers, compute and writers meet in circular buffers. So many bytes of the weights have been
/// `read_ahead`.
RoutineId multicast_matmul(ProgramBuilder& builder, const Block& ops, std::string name, double read_ahead);

}  // namespace dfsim
