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
  Count columns = 1;
  Count rows = 1;
  Count block_rows = 1;
  Count block_columns = 1;
  Count slab = 1;    ///< Tiles deep.
  Count blocks = 1;  ///< A core.
  Count slabs = 1;   ///< A block.
};

/// Throws DoesNotFit if a core's memory cannot hold even the smallest blocks.
Blocking choose_blocking(const Mapping& mapping, const Product& shape);

/// The 2D multicast matmul of one operator, core by core. The first core of each row reads slabs of the left
/// operand and multicasts them along the row; the first of each column does so for the right operand.
/// Readers, compute and writers meet in circular buffers.
RoutineId multicast_matmul(ProgramBuilder& builder, const Block& ops, std::string name);

}  // namespace dfsim
