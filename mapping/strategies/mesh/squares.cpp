#include "mapping/strategies/mesh/squares.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/passes/memory.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/mesh/square_routines.h"

namespace dfsim {
namespace {

/// Spare PEs stand in for dead ones.
Count squares_on(const System& system, Grid grid) {
  return std::min(system.pe.grid.x / grid.x * (system.pe.grid.y / grid.y), system.pes() / grid.size());
}

std::vector<std::vector<Footprint>> footprints_by_block(const Mapping& mapping) {
  return mapping.graph.blocks |
         std::views::transform([&](const Block& block) { return footprints_of(mapping, block); }) |
         std::ranges::to<std::vector>();
}

/// Deals operators to squares in their order, and begins another square when the next does not fit.
class SquareFiller {
 public:
  SquareFiller(const Mapping& mapping, const std::vector<std::vector<Footprint>>& needs, Grid grid,
               Count in_flight)
      : needs_(needs) {
    const System& system = mapping.system();
    const bool holds_activations = mapping.tier_of(Role::activation) == sram;
    Bytes workspace;
    for (const auto& [block, ops] : std::views::zip(mapping.graph.blocks, needs)) {
      std::vector<double>& bytes = bytes_.emplace_back(ops.size());
      std::vector<double> padding(ops.size(), 1);
      for (const Op& op : block.ops) {
        if (op.phase == Phase::forward)
          padding[op.origin] = std::max(padding[op.origin], padding_of(mapping, op, grid));
      }
      for (const auto& [origin, op] : std::views::enumerate(ops)) {
        for (const Role role : {Role::weight, Role::gradient, Role::optimizer, Role::cache}) {
          if (mapping.tier_of(role) == sram)
            bytes[origin] +=
                op.stored.at(index_of(role)).real() * (role == Role::cache ? 1 : padding[origin]);
        }
        if (holds_activations) bytes[origin] += op.stash.real() * real(in_flight);
        if (holds_activations) workspace = std::max(workspace, op.workspace);
      }
    }
    room_ =
        ((system.pe.memory - system.pe.reserved - message_buffers(system)) * grid.size() - workspace).real();
  }

  void add(const Segment& segment) {
    for (Count layer = 0; layer < segment.repeat; ++layer) {
      for (Count op = segment.from.op; op <= segment.to.op; ++op) {
        const auto [from, to] = segment.part_of(op);
        const double bytes = bytes_[segment.block][op] * (to - from);
        largest_ = std::max(largest_, bytes);
        if (bytes > 0 && last_ > 0 && last_ + bytes > room_) {
          crossings_.push_back(needs_[segment.block][op].crossing);
          last_ = 0;
        }
        last_ += bytes;
      }
    }
  }

  /// What a square has for operators, and what the largest of them needs.
  double room() const { return room_; }
  double largest() const { return largest_; }
  /// The squares in use, of which the last counts as far as it is full. Infinite if an operator fits none.
  double squares() const {
    if (largest_ > room_) return std::numeric_limits<double>::infinity();
    return real(crossings_.size()) + (last_ > 0 ? last_ / room_ : 0);
  }
  const std::vector<Bytes>& crossings() const { return crossings_; }

 private:
  const std::vector<std::vector<Footprint>>& needs_;
  std::vector<std::vector<double>> bytes_;  ///< By block and forward operator.
  double room_ = 0;
  double largest_ = 0;
  double last_ = 0;
  std::vector<Bytes> crossings_;
};

/// The whole chip; the squares that tile it well, or divide the model's width with least padding; and the
/// near squares that tile all of it.
std::vector<Grid> candidate_grids(const Job& job) {
  constexpr Count most_parts = 12;
  const Grid chip = job.system.pe.grid;
  std::set<Count, std::greater<>> sides;
  for (Count parts = 1; parts <= most_parts; ++parts) {
    sides.insert({chip.x / parts, chip.y / parts});
    if (const Model* model = job.workload.model()) sides.insert(ceil_div(model->hidden, parts + 2));
  }
  const Count rows = std::max<Count>(job.system.pes() / chip.x, 1);
  std::vector<Grid> grids{{std::min(chip.x, job.system.pes()), rows}};
  const auto add = [&](Grid grid) {
    if (grid.size() > 0 && !std::ranges::contains(grids, grid) && squares_on(job.system, grid) > 0)
      grids.push_back(grid);
  };
  for (const Count side : sides) add({side, side});
  for (const auto [columns, bands] :
       std::views::cartesian_product(std::views::iota(1, 4), std::views::iota(1, 5))) {
    const Grid grid{chip.x / columns, chip.y / bands};
    if (3 * std::max(grid.x, grid.y) <= 5 * std::min(grid.x, grid.y)) add(grid);
  }
  return grids;
}

/// The graph of a micro-batch on one chip of a tp group, before anything is decided.
Mapping draft_mapping(const Job& job, Settings settings) {
  settings.virtual_stages = 1;
  Mapping mapping{&job, std::move(settings)};
  passes::build(mapping);
  passes::shard(mapping);
  return mapping;
}

double estimate_step(const Mapping& mapping, Grid grid) {
  const CostModel costs(mapping.system(), mapping.workload());
  return real(mapping.micro_batches()) *
         mapping.graph
             .total([&](const Block& block) {
               double seconds = 0;
               for (const Op& op : block.ops) {
                 if (op.kind == OpKind::collective) continue;
                 for (const MeshPhase& phase : phases_of(mapping, block, op, grid))
                   seconds += estimate_time(mapping, costs, phase, grid).real();
               }
               return Seconds(seconds);
             })
             .real();
}

struct RankedGrid {
  Grid grid;
  double chips;  ///< That the whole graph fills.
  double seconds = 0;
};

/// The grids with which a replica's chips may hold the graph. Where none does, the workspace is left out, as
/// smaller micro-batches and chunks shrink it.
std::vector<RankedGrid> roomy_grids(const Mapping& mapping, const std::vector<Grid>& grids) {
  std::vector<std::vector<Footprint>> needs = footprints_by_block(mapping);
  std::vector<RankedGrid> roomy;
  for (int attempt = 0; attempt < 2 && roomy.empty(); ++attempt) {
    for (const Grid grid : grids) {
      SquareFiller filler(mapping, needs, grid, 1);
      for (const Graph::Run& run : mapping.graph.runs)
        filler.add({run.block, {}, {mapping.graph.blocks[run.block].origins()}, run.repeat});
      const double chips = filler.squares() / real(squares_on(mapping.system(), grid));
      if (chips <= real(mapping.settings.pp)) roomy.push_back({grid, chips});
    }
    for (Footprint& op : needs | std::views::join) op.workspace = {};
  }
  return roomy;
}

Knob::Value grid_value(Grid grid) {
  return {to_text(grid),
          [grid](Settings& settings) { std::any_cast<MeshOptions&>(settings.options).grid = grid; }};
}

}  // namespace

std::vector<Bytes> fill_squares(const Mapping& mapping, Count stage) {
  const Grid grid = square_of(mapping);
  if (grid.size() > mapping.system().pes()) {
    throw KeyError("mapping.grid", to_text(grid),
                   fmt::format("the chip has only {} live PEs", with_commas(mapping.system().pes())));
  }
  const std::vector<std::vector<Footprint>> needs = footprints_by_block(mapping);
  SquareFiller filler(mapping, needs, grid, memory_policy(mapping).in_flight(mapping, stage));
  for (const Segment& segment : mapping.stages[stage].segments) filler.add(segment);
  const auto on_a_pe = [&](double bytes) {
    return to_text(Bytes(static_cast<Wide>(std::max(bytes, 0.0) / real(grid.size()))));
  };
  if (filler.largest() > filler.room()) {
    throw DoesNotFit(fmt::format(
        "sram of a {} in a square of {} needs {} for one operator, with its padding, but has {} beside the "
        "activations.",
        mapping.system().pe.compute_unit, to_text(grid), on_a_pe(filler.largest()), on_a_pe(filler.room())));
  }
  const Count needed = std::ssize(filler.crossings()) + 1;
  if (const Count squares = squares_on(mapping.system(), grid); needed > squares) {
    throw DoesNotFit(fmt::format(
        "sram on chip {} needs {} of {} for its padded operators, but the chip has {}.",
        mapping.chip_of(mapping.stages[stage].slot), counted(needed, "square"), to_text(grid), squares));
  }
  return filler.crossings();
}

void balance_bytes(Mapping& mapping) {
  const Settings& settings = mapping.settings;
  if (mapping.workload().model() == nullptr) return passes::balance(mapping);
  if (!mapping.decisions.cuts.empty() || settings.pp == 1 || !settings.layers_per_stage.empty() ||
      settings.weights_in != sram)
    return;
  // A unit is a layer, the head, or all that comes before the layers.
  std::vector<std::pair<Count, double>> units;
  const std::vector<std::vector<Footprint>> needs = footprints_by_block(mapping);
  Count op = 0;
  double high = 0;
  for (const Graph::Run& run : mapping.graph.runs) {
    const Block& block = mapping.graph.blocks[run.block];
    const Footprint need = footprint_of(needs[run.block], {run.block, {}, {block.origins()}});
    const double bytes = std::ranges::fold_left(need.stored, Bytes(), std::plus()).real();
    for (Count layer = 0; layer < run.repeat; ++layer, op += block.origins()) {
      if (units.empty() || block.kind == BlockKind::layer || block.kind == BlockKind::head)
        units.emplace_back(op, 0);
      units.back().second += bytes;
      high += bytes;
    }
  }
  if (std::ssize(units) < settings.pp) return;
  const auto cuts_within = [&](double limit) {
    std::vector<Cut> cuts;
    double held = 0;
    for (const auto& [index, unit] : std::views::enumerate(units)) {
      const bool is_needed = std::ssize(units) - index < settings.pp - std::ssize(cuts);
      if (index > 0 && (is_needed || held + unit.second > limit)) {
        cuts.push_back({unit.first});
        held = 0;
      }
      held += unit.second;
    }
    return cuts;
  };
  double low = 0;
  for (int step = 0; step < 30; ++step) {
    const double middle = (low + high) / 2;
    (std::ssize(cuts_within(middle)) < settings.pp ? high : low) = middle;
  }
  mapping.decisions.cuts = cuts_within(high);
}

Knob grid_knob(const Job& job, const Settings& settings) {
  const std::vector<Grid> grids = candidate_grids(job);
  const Mapping first = draft_mapping(job, settings);
  std::vector<RankedGrid> ranked = roomy_grids(first, grids);
  // The data then go off the chip, or the job is refused.
  if (ranked.empty()) return {"grid", {grid_value(grids[0])}};
  // The prompt and the decode steps share a square.
  const auto* step = job.workload.generates() ? job.workload.as<Transformer>() : nullptr;
  const Job decoding{
      job.system, job.chips,
      step == nullptr ? job.workload
                      : job.workload.with(step->decode_batch(step->batch.longest() + step->output_len / 2))};
  const std::optional<Mapping> later =
      step == nullptr ? std::nullopt : std::optional(draft_mapping(decoding, settings));

  for (RankedGrid& square : ranked) {
    square.seconds = estimate_step(first, square.grid);
    if (later)
      square.seconds += estimate_step(*later, square.grid) * real(step->output_len) /
                        (step->speculation ? step->speculation->yield() : 1);
  }
  std::ranges::stable_sort(ranked, {}, &RankedGrid::seconds);

  constexpr std::size_t most_searched = 6;
  Knob knob{"grid"};
  double leanest = std::numeric_limits<double>::infinity();
  for (const RankedGrid& square : ranked) {
    if (square.chips < leanest) knob.fallbacks.push_back(grid_value(square.grid));
    if (knob.searched.size() < most_searched) knob.searched.push_back(grid_value(square.grid));
    leanest = std::min(leanest, square.chips);
  }
  knob.searched = open_or(std::move(knob.searched));
  return knob;
}

}  // namespace dfsim
