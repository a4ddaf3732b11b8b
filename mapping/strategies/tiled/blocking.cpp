#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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

/// Weights that are used once are sharded over the memory's controllers, and read by the cores next to each,
/// so that their streams do not meet. Each has as many cores as keep it busy. Empty if the chip has too few.
std::vector<Point> cores_beside_controllers(const Mapping& mapping, const Product& shape,
                                            std::vector<Point> idle) {
  const System& system = mapping.system();
  const TierId home = mapping.settings.weights_in;
  if (!shape.right_is_stored || system.lies_on_pes(home) || system.tiers[home].controllers.empty()) return {};
  const Fabric fabric(system);
  const MemoryTier& memory = system.tiers[home];
  const std::vector<Fabric::Node> controllers = fabric.controllers(memory);
  const ProcessingElement& pe = system.pe;
  const Bytes tile = size_of(pe.tile.k * pe.tile.n, shape.right);
  const Seconds multiplying(2 * real(pe.tile.m * pe.tile.k * pe.tile.n * pe.passes[index_of(shape.right)]) /
                            pe.matrix.rate(mapping.workload().formats.precision).real());
  const Seconds on_a_core = std::max({multiplying, system.noc.issue_time, system.noc.ramp_time(tile, 1)});
  // One more covers the others' waits between two slabs.
  const double each = std::ceil(on_a_core / (tile * std::ssize(controllers) / memory.bandwidth)) + 1;
  const Count rounds =
      std::min({static_cast<Count>(std::min(each, 1e6)), std::ssize(idle) / std::ssize(controllers),
                ceil_div(shape.n, pe.tile.n) / std::ssize(controllers)});
  std::vector<Point> cores;
  for (Count round = 0; round < rounds; ++round) {
    for (const Fabric::Node controller : controllers) {
      const auto nearest = std::ranges::min_element(idle, {}, [&](Point core) {
        const Fabric::Node node = fabric.node_of_pe(core);
        return std::pair(fabric.place(node).y != fabric.place(controller).y,
                         fabric.distance(controller, node, 0));
      });
      cores.push_back(*nearest);
      idle.erase(nearest);
    }
  }
  return cores;
}

}  // namespace

std::optional<Product> product_on_cores(const Mapping& mapping, const Op& op) {
  if (op.kind != OpKind::matmul || op.products.empty() || !op.products[0].weighted) return std::nullopt;
  Product shape = op.products[0];
  if (op.experts > 0 && mapping.system().software.kernels.masks_experts && !mapping.workload().trains()) {
    const MicroBatch& part = mapping.micro_batch;
    shape.m =
        std::max(shape.m, ceil_div(part.sequences * part.tokens * part.experts.replicas, part.context_ways));
    shape.batch = 1;
    return shape;
  }
  return op.products.size() == 1 && shape.batch == 1 ? std::optional(shape) : std::nullopt;
}

Blocking choose_blocking(const Mapping& mapping, const Product& shape) {
  const System& system = mapping.system();
  const auto& options = mapping.options<TiledOptions>();
  const Tile tile = system.pe.tile;
  const Count rows = ceil_div(shape.m, tile.m);
  const Count columns = ceil_div(shape.n, tile.n);
  const Count depth = ceil_div(shape.k, tile.k);
  Grid grid;
  std::vector<Point> cores = working_cores(system, options.grid, grid);
  // A single row of tiles, as in decoding, goes to all cores that read weights, and each reads its own.
  const bool in_one_row = rows == 1 && !options.grid;
  const std::vector<Point> readers =
      in_one_row ? cores_beside_controllers(mapping, shape, cores) : std::vector<Point>();
  if (!readers.empty()) cores = readers;
  const Grid logical = in_one_row ? Grid{std::ssize(cores), 1} : grid;
  const Count own_rows = ceil_div(rows, logical.y);
  const Count own_columns = ceil_div(columns, logical.x);
  Blocking blocking{.columns = ceil_div(columns, own_columns), .rows = ceil_div(rows, own_rows)};
  for (Count core = 0; core < blocking.rows * blocking.columns; ++core) {
    blocking.cores.push_back(cores[core / blocking.columns * logical.x + core % blocking.columns]);
    if (!readers.empty())
      blocking.controllers.push_back(core %
                                     std::ssize(system.tiers[mapping.settings.weights_in].controllers));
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
