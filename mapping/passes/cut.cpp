#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "base/errors.h"
#include "mapping/cost/op_cost.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/memory.h"
#include "mapping/passes/passes.h"

namespace dfsim::passes {
namespace {

using Grain = Layout::Grain;
constexpr double endless = std::numeric_limits<double>::infinity();

/// A forward operator with all that serves it, as the cutter weighs it.
struct Atom {
  double time = 0;
  std::vector<double> stored;  ///< By memory, as shares of its room.
  double stash = 0;
  double workspace = 0;
  /// What a stage that begins here also stashes, to recompute from, unless that is the start of a block.
  double input = 0;
  bool starts_block = false;
  Count units = 1;
  bool may_begin = false;  ///< A stage may.
};

std::vector<Atom> atoms_of(const Mapping& mapping, const Block& block, Grain grain, bool by_work) {
  const System& system = mapping.system();
  const CostModel costs(system, mapping.workload());
  const std::vector<Footprint> needs = footprints_of(mapping, block);
  std::vector<Atom> atoms(block.origins());
  for (std::size_t op = 0; op < atoms.size(); ++op) {
    Atom& atom = atoms[op];
    atom.stored.resize(system.tiers.size() + 1);
    for (std::size_t role = 0; role < needs[op].stored.size(); ++role) {
      const TierId tier = mapping.tier_of(static_cast<Role>(role));
      atom.stored[tier + 1] += needs[op].stored.at(role) / room_in(mapping, tier);
    }
    atom.stash = needs[op].stash / room_in(mapping, mapping.settings.activations_in);
    atom.workspace = needs[op].workspace / room_in(mapping, mapping.settings.activations_in);
    if (mapping.settings.recompute == Recompute::full)
      atom.input = needs[op].crossing / room_in(mapping, mapping.settings.activations_in);
    atom.starts_block = op == 0;
  }
  const Op* previous = nullptr;
  for (const Op& op : block.ops) {
    Atom& atom = atoms[op.origin];
    if (op.kind == OpKind::collective) {
      const NetworkLevel& node = system.network.front();
      atom.time +=
          (node.latency + system.overhead.collective + block.bytes(op.reads[0]) / node.bandwidth).real();
      continue;
    }
    const OpCost cost = costs.of(block, op, by_work ? 1 : system.pes());
    if (op.phase != Phase::update)
      atom.time += (costs.total(cost) + system.overhead.kernel * !by_work).real();
    if (op.phase != Phase::forward) continue;
    atom.may_begin = previous == nullptr || grain >= Grain::op ||
                     (grain == Grain::module && op.module != previous->module);
    if (grain == Grain::column) atom.units = cuttable_units(block, op);
    previous = &op;
  }
  return atoms;
}

/// Finds the cuts that make the slowest stage fastest while every stage fits, by bisection over greedy fills.
class Balancer {
 public:
  Balancer(const Mapping& mapping, Count first_op, Count last_op, Count first_stage, Count stages,
           const Balancing& how)
      : mapping_(mapping), begin_{first_op}, end_{last_op}, first_stage_(first_stage), stages_(stages) {
    // A user's graph may be a single block.
    const bool too_few =
        mapping.workload().as<UserGraph>() != nullptr && mapping.graph.layers() < mapping.stage_count();
    const Grain grain = too_few ? std::max(mapping.layout.grain, Grain::op) : mapping.layout.grain;
    for (const Block& block : mapping.graph.blocks)
      by_block_.push_back(atoms_of(mapping, block, grain, how.by_work));
    for (auto [atom, weight] : std::views::zip(by_block_ | std::views::join, how.weights)) atom.time = weight;
    for (const Graph::Run& run : mapping.graph.runs) {
      for (Count layer = 0; layer < run.repeat; ++layer) {
        for (const Atom& atom : by_block_[run.block]) chain_.push_back(&atom);
      }
    }
  }

  std::vector<Cut> run() const {
    // Where nothing fits, the most even spread of memory makes for the most telling refusal.
    const bool fits = !fill(endless, 1).empty();
    if (!fits && !mapping_.explains) throw DoesNotFit("");
    const auto attempt = [&](double limit) { return fits ? fill(limit, 1) : fill(endless, limit); };
    double low = fits ? time_between(begin_, end_) / real(stages_) : 1;
    double high = 2 * low;
    while (attempt(high).empty()) low = std::exchange(high, 2 * high);
    for (int step = 0; step < 14; ++step) {
      const double middle = (low + high) / 2;
      (attempt(middle).empty() ? low : high) = middle;
    }
    std::vector<Cut> cuts = attempt(high);
    split_slowest(cuts, fits ? 1 : high);
    return {cuts.begin() + 1, cuts.end() - 1};
  }

 private:
  double time_between(Cut from, Cut to) const {
    double time = 0;
    for (Count op = from.op; op < to.op; ++op) time += chain_[op]->time;
    return time - chain_[from.op]->time * from.fraction +
           (to.fraction > 0 ? chain_[to.op]->time * to.fraction : 0);
  }

  /// The furthest end for a stage that begins at `from`.
  Cut reach(Cut from, Count stage, double time, double room) const {
    const double in_flight = real(memory_policy(mapping_).in_flight(mapping_, stage));
    const std::size_t activations = mapping_.settings.activations_in + 1;
    std::vector<double>& free = free_;
    free.assign(chain_[0]->stored.size(), room * (1 - 1e-7));
    if (const Atom& first = *chain_[from.op]; !first.starts_block || from.fraction > 0)
      free[activations] -= first.input * in_flight;
    double workspace = 0;
    Cut best = from;
    for (Cut at = from; at < end_; at = {at.op + 1}) {
      const Atom& atom = *chain_[at.op];
      if (atom.may_begin && at.fraction == 0) best = at;
      free[activations] -= std::max(atom.workspace - workspace, 0.0);
      workspace = std::max(workspace, atom.workspace);
      const double rest = 1 - at.fraction;
      double possible = atom.time > 0 ? time / atom.time : endless;
      for (std::size_t tier = 0; tier < free.size(); ++tier) {
        const double need = atom.stored[tier] + (tier == activations ? atom.stash * in_flight : 0);
        possible = std::min(possible, free[tier] < 0 ? 0 : free[tier] / std::max(need, 1e-300));
        free[tier] -= need * rest;
      }
      if (possible < rest) {
        const double fraction = std::floor((at.fraction + possible) * real(atom.units)) / real(atom.units);
        return fraction > at.fraction ? Cut{at.op, fraction} : best;
      }
      time -= atom.time * rest;
    }
    return end_;
  }

  /// The bounds of the stages, both ends included; nothing if the limits take too many stages.
  std::vector<Cut> fill(double time, double room) const {
    std::vector<Cut> cuts{begin_};
    while (cuts.back() < end_) {
      const Cut next = reach(cuts.back(), first_stage_ + std::ssize(cuts) - 1, time, room);
      if (next <= cuts.back() || std::ssize(cuts) > stages_) return {};
      cuts.push_back(next);
    }
    return cuts;
  }

  /// Halves the slowest stage that can be cut, until no chip is left without one.
  void split_slowest(std::vector<Cut>& cuts, double room) const {
    // By time, and among equals the earliest first. Those whose second half would overflow come last.
    std::set<std::tuple<bool, double, Cut, Cut, Count>> open;
    const auto add = [&](Cut from, Cut to, Count stage) {
      open.emplace(false, -time_between(from, to), from, to, stage);
    };
    for (Count stage = 0; stage + 1 < std::ssize(cuts); ++stage)
      add(cuts[stage], cuts[stage + 1], first_stage_ + stage);
    while (std::ssize(cuts) <= stages_) {
      if (open.empty()) {
        throw KeyError("mapping.pp", std::to_string(mapping_.settings.pp),
                       "this strategy cannot cut the workload into so many stages");
      }
      const auto [overflows, negated_time, from, to, stage] = open.extract(open.begin()).value();
      Cut middle = reach(from, 0, -negated_time / 2, endless);
      for (Count op = from.op + 1; middle <= from && op < end_.op; ++op) {
        if (chain_[op]->may_begin) middle = {op};
      }
      if (middle <= from || middle >= to) continue;
      if (!overflows && chain_[middle.op]->input > 0 && reach(middle, stage + 1, endless, room) < to) {
        open.emplace(true, negated_time, from, to, stage);
        continue;
      }
      cuts.push_back(middle);
      add(from, middle, stage);
      add(middle, to, stage + 1);
    }
    std::ranges::sort(cuts);
  }

  const Mapping& mapping_;
  Cut begin_;
  Cut end_;
  Count first_stage_;
  Count stages_;
  std::vector<std::vector<Atom>> by_block_;
  std::vector<const Atom*> chain_;
  mutable std::vector<double> free_;  ///< Scratch space for `reach`, which runs for each stage of each try.
};

/// The first operator of each layer in the unrolled graph, and the one after the last layer.
std::vector<Count> layer_starts(const Graph& graph) {
  std::vector<Count> starts;
  Count op = 0;
  Count end = 0;
  for (const Graph::Run& run : graph.runs) {
    const Block& block = graph.blocks[run.block];
    const Count size = block.origins();
    for (Count layer = 0; layer < run.repeat && block.kind == BlockKind::layer; ++layer)
      starts.push_back(op + layer * size);
    op += size * run.repeat;
    if (block.kind == BlockKind::layer) end = op;
  }
  starts.push_back(end);
  return starts;
}

[[noreturn]] void reject_layers(const Mapping& mapping, const std::string& problem) {
  throw KeyError("mapping.layers_per_stage",
                 fmt::format("[{}]", fmt::join(mapping.settings.layers_per_stage, ", ")), problem);
}

std::vector<Count> layers_of_stages(const Mapping& mapping, Count stages, Count layers) {
  std::vector<Count> counts = mapping.settings.layers_per_stage;
  if (counts.empty()) {
    // The embedding and the head each count as a layer.
    const Count has_embedding = mapping.graph.blocks.front().kind != BlockKind::layer;
    const Count has_head = mapping.graph.blocks.back().kind == BlockKind::head && !mapping.head_on_first_chip;
    const Count ends = has_embedding + has_head;
    if (stages > layers + ends) {
      throw KeyError("mapping.pp", std::to_string(mapping.settings.pp),
                     fmt::format("{} stages are more than the {} layers{}", stages, layers,
                                 ends == 2 ? " with the embedding and the head" : ""));
    }
    // So their stages are the last to get a spare layer.
    for (Count stage = 0; stage < stages; ++stage) counts.push_back(even_piece(layers, stages, stage));
    if (has_embedding > 0 && stages > 1)
      std::rotate(counts.begin(), counts.end() - 1 - has_head, counts.end() - has_head);
  }
  const Count sum = std::accumulate(counts.begin(), counts.end(), Count{0});
  if (std::ssize(counts) != stages || sum != layers) {
    reject_layers(mapping,
                  fmt::format("expected {} numbers that sum to the model's {} layers", stages, layers));
  }
  return counts;
}

std::vector<Cut> cuts_between_layers(const Mapping& mapping) {
  const std::vector<Count> starts = layer_starts(mapping.graph);
  std::vector<Cut> cuts;
  Count layer = 0;
  for (const Count count : layers_of_stages(mapping, mapping.settings.pp * mapping.settings.virtual_stages,
                                            mapping.graph.layers()))
    cuts.push_back({starts[layer += count]});
  if (!mapping.head_on_first_chip) cuts.pop_back();
  return cuts;
}

/// The first operator of each run in the unrolled graph, and the one after the last run.
std::vector<Count> run_starts(const Graph& graph) {
  std::vector<Count> starts{0};
  for (const Graph::Run& run : graph.runs)
    starts.push_back(starts.back() + graph.blocks[run.block].origins() * run.repeat);
  return starts;
}

std::vector<Segment> segments_between(const Graph& graph, const std::vector<Count>& starts, Cut from,
                                      Cut to) {
  std::vector<Segment> segments;
  for (Count index = std::ranges::upper_bound(starts, from.op) - starts.begin() - 1; Cut{starts[index]} < to;
       ++index) {
    const Graph::Run& run = graph.runs[index];
    const Count first = starts[index];
    const Count size = (starts[index + 1] - first) / run.repeat;
    const Cut end = std::min(to, Cut{first + size * run.repeat});
    for (Cut at = std::max(from, Cut{first}); at < end;) {
      const Count base = at.op - (at.op - first) % size;
      const Count whole = at == Cut{base} ? (end.op - base) / size : 0;
      const Cut stop = std::min(end, Cut{base + size});
      segments.push_back({run.block,
                          {at.op - base, at.fraction},
                          {stop.op - base, stop.fraction},
                          std::max<Count>(whole, 1)});
      at = whole > 0 ? Cut{base + size * whole} : stop;
    }
  }
  return segments;
}

}  // namespace

void balance(Mapping& mapping) {
  balance(mapping, {});
}

void balance(Mapping& mapping, const Balancing& how) {
  const Settings& settings = mapping.settings;
  const Count stages = settings.pp * settings.virtual_stages;
  const bool by_layer = mapping.workload().model() != nullptr &&
                        (mapping.layout.grain == Grain::layer || settings.virtual_stages > 1);
  std::vector<Cut>& cuts = mapping.decisions.cuts;
  if (!cuts.empty() || stages == 1 || by_layer || !settings.layers_per_stage.empty()) return;
  const std::vector<Count> starts = layer_starts(mapping.graph);
  const Count end = mapping.head_on_first_chip ? starts.back() : mapping.graph.origins();
  if (how.embedding_apart) {
    cuts = Balancer(mapping, starts.front(), end, 1, stages - 1, how).run();
    cuts.insert(cuts.begin(), {starts.front()});
  } else {
    cuts = Balancer(mapping, 0, end, 0, stages, how).run();
  }
  if (mapping.head_on_first_chip) cuts.push_back({end});
}

void cut(Mapping& mapping) {
  const std::vector<Count> starts = run_starts(mapping.graph);
  std::vector<Cut>& cuts = mapping.decisions.cuts;
  if (cuts.empty()) cuts = cuts_between_layers(mapping);
  for (std::size_t stage = 0; stage <= cuts.size(); ++stage) {
    mapping.stages.push_back(
        {.slot = static_cast<Count>(stage) % mapping.settings.pp,
         .segments = segments_between(mapping.graph, starts, stage == 0 ? Cut{} : cuts[stage - 1],
                                      stage == cuts.size() ? Cut{starts.back()} : cuts[stage])});
    if (mapping.stages.back().segments.empty()) {
      reject_layers(mapping, fmt::format("stage {} would have nothing to do", stage));
    }
  }
}

}  // namespace dfsim::passes
