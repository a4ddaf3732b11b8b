#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/strategies/tiled/multicast_matmul.h"

namespace dfsim {
namespace {

/// A row with a dead core is left out whole, as harvesting does.
std::vector<Point> working_cores(const System& system, std::optional<Grid> wanted, Grid& grid) {
  grid = {wanted ? wanted->x : system.pe.grid.x, 0};
  std::vector<Point> cores;
  for (Count y = 0; y < system.pe.grid.y && (!wanted || grid.y < wanted->y); ++y) {
    if (std::ranges::any_of(system.faults.dead_pes,
                            [&](Point dead) { return dead.y == y && dead.x < grid.x; }))
      continue;
    for (Count x = 0; x < grid.x; ++x) cores.push_back({x, y});
    ++grid.y;
  }
  if (grid.y < (wanted ? wanted->y : 1)) {
    throw DoesNotFit(fmt::format("only {} of {}s are free of dead ones, too few for the grid.",
                                 counted(grid.y, "row"), system.pe.compute_unit));
  }
  return cores;
}

}  // namespace

Blocking choose_blocking(const Mapping& mapping, const Product& shape) {
  const System& system = mapping.system();
  const auto& options = mapping.options<TiledOptions>();
  const Tile tile = system.pe.tile;
  const Count rows = ceil_div(shape.m, tile.m);
  const Count columns = ceil_div(shape.n, tile.n);
  const Count depth = ceil_div(shape.k, tile.k);
  Grid grid;
  const std::vector<Point> cores = working_cores(system, options.grid, grid);
  // A single row of tiles, as in decoding, goes to all cores, and each reads its own weights.
  const Grid logical = rows == 1 && !options.grid ? Grid{grid.size(), 1} : grid;
  const Count own_rows = ceil_div(rows, logical.y);
  const Count own_columns = ceil_div(columns, logical.x);
  Blocking blocking{.columns = ceil_div(columns, own_columns), .rows = ceil_div(rows, own_rows)};
  for (Count core = 0; core < blocking.rows * blocking.columns; ++core) {
    blocking.cores.push_back(cores[core / blocking.columns * logical.x + core % blocking.columns]);
  }

  const Format precision = mapping.workload().formats.precision;
  const double left = size_of(tile.m * tile.k, precision).real();
  const double right = size_of(tile.k * tile.n, shape.right).real();
  const double output = size_of(tile.m * tile.n, precision).real();
  const double sums =
      std::max(output, size_of(tile.m * tile.n, mapping.workload().formats.accumulate).real());
  const bool sharded = mapping.settings.activations_in == sram;
  const double shards =
      sharded ? real(own_rows) * (real(ceil_div(depth, blocking.columns)) * left + real(own_columns) * output)
              : 0;
  const double room =
      (system.pe.memory - system.pe.reserved).real() - mapping.kept.total.real() / real(system.pes());
  const auto need = [&](Count slab) {
    const double block_rows = real(blocking.block_rows);
    const double block_columns = real(blocking.block_columns);
    return shards + 2 * real(slab) * (block_rows * left + block_columns * right) +
           (sharded ? 0 : block_rows * block_columns * sums);
  };

  // Tuning deepens the slabs, which spills the partial sums less often. The block is the largest that fits.
  const Count wanted_slab =
      std::min(depth, std::max<Count>(system.compiler.slab_depth / tile.k, 1) * (options.tuned ? 4 : 1));
  blocking.block_rows = own_rows;
  blocking.block_columns = own_columns;
  while (need(std::min<Count>(wanted_slab, 2)) > room && blocking.block_rows * blocking.block_columns > 1) {
    Count& longer =
        blocking.block_rows >= blocking.block_columns ? blocking.block_rows : blocking.block_columns;
    longer = ceil_div(longer, 2);
  }
  if (need(1) > room) {
    throw DoesNotFit(fmt::format("sram of a {} needs {} for its shards and buffers but has {}.",
                                 system.pe.compute_unit, with_prefix(need(1), "B"), with_prefix(room, "B")));
  }
  for (blocking.slab = wanted_slab; need(blocking.slab) > room || depth % blocking.slab != 0;)
    --blocking.slab;
  blocking.slabs = depth / blocking.slab;
  blocking.blocks = ceil_div(own_rows, blocking.block_rows) * ceil_div(own_columns, blocking.block_columns);
  return blocking;
}

}  // namespace dfsim
