#include "mapping/passes/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/errors.h"
#include "base/text.h"
#include "graph/ir/backward.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/one_f_one_b.h"
#include "mapping/passes/passes.h"

namespace dfsim {
namespace {

/// What a memory holds: the five roles, and then these two.
constexpr auto ledger_names = name_list("activations", "weights", "gradients", "optimiser state", "cache",
                                        "workspace", "stashed activations");
constexpr std::size_t workspace_line = 5;
constexpr std::size_t stash_line = 6;
using Ledger = std::array<Bytes, ledger_names.size()>;

/// The first and the last operator that use a tensor.
struct Life {
  int first = -1;
  int last = -1;
  int last_forward = -1;
};

std::vector<Life> lives_of(const Block& block) {
  std::vector<Life> lives(block.tensors.size());
  for (int index = 0; index < std::ssize(block.ops); ++index) {
    const Op& op = block.ops[index];
    for (const auto* accesses : {&op.reads, &op.writes}) {
      for (const Access& access : *accesses) {
        Life& life = lives[access.tensor];
        if (life.first < 0) life.first = index;
        life.last = index;
        if (op.phase == Phase::forward) life.last_forward = index;
      }
    }
  }
  return lives;
}

/// The most that the stages of one chip have stashed at once.
Bytes peak_stash(const Plan& plan, Count slot) {
  const Settings& settings = plan.settings;
  Bytes held;
  if (settings.virtual_stages == 1 || settings.schedule != Schedule::one_f_one_b) {
    for (Count stage = slot; stage < std::ssize(plan.stages); stage += settings.pp)
      held += plan.stages[stage].stash * items_in_flight(plan, stage);
    return held;
  }
  // Virtual stages peak at different times, and may differ in size.
  const Alternation order(plan, slot);
  Bytes peak;
  for (Count pass = 0; pass < std::min(order.passes(), order.warm_up() + order.period()); ++pass) {
    peak = std::max(peak, held += plan.stages[order.forward_stage(pass)].stash);
    if (pass >= order.warm_up()) held -= plan.stages[order.backward_stage(pass - order.warm_up())].stash;
  }
  return peak;
}

Bytes total(const Ledger& ledger) {
  return std::accumulate(ledger.begin(), ledger.end(), Bytes());
}

/// Of one pass through a segment. `crossing` is what enters it, and `output` what leaves.
Needs needs_within(const std::vector<Needs>& ops, const Segment& segment) {
  Needs sum{.crossing = ops[segment.from.op].crossing};
  for (Count op = segment.from.op; op <= segment.to.op; ++op) {
    const auto [from, to] = segment.part_of(op);
    if (from == to) continue;
    for (std::size_t role = 0; role < sum.stored.size(); ++role)
      sum.stored.at(role) += Bytes(part_of(ops[op].stored.at(role).value(), from, to));
    sum.stash += Bytes(part_of(ops[op].stash.value(), from, to));
    sum.workspace = std::max(sum.workspace, ops[op].workspace);
  }
  const Needs& next = ops[segment.to.op];
  sum.output = next.crossing + Bytes(part_of(next.output.value(), 0, segment.to.fraction));
  return sum;
}

/// The chips that the model's weights and cache need, however they are mapped.
std::string least_chips(const Plan& plan, TierId tier) {
  const Graph whole = build_graph(plan.workload());
  const auto placed_here = [&](Role role) {
    return plan.settings.place.of(role) == tier
               ? whole.total([&](const Block& block) { return bytes_of(block, role); })
               : Bytes();
  };
  const Bytes weights = placed_here(Role::weight);
  const Bytes room = plan.system().capacity(tier);
  const auto chips_for = [&](Bytes bytes) {
    return static_cast<Count>((bytes.value() + room.value() - 1) / room.value());
  };
  const Count chips = plan.job->chips;
  if (chips_for(weights) > chips) {
    return fmt::format(" The weights alone need {}: they are {} B, which is {} B too many.",
                       counted(chips_for(weights), "chip"), with_commas(weights.value()),
                       with_commas((weights - room * chips).value()));
  }
  const Count with_cache = chips_for(weights + placed_here(Role::cache));
  return with_cache > chips ? fmt::format(" The weights and the cache need {}.", counted(with_cache, "chip"))
                            : "";
}

[[noreturn]] void refuse(const Plan& plan, Count slot, TierId tier, const Ledger& ledger) {
  if (!plan.explains) throw DoesNotFit("");
  std::vector<std::string> parts;
  for (std::size_t line = 0; line < ledger.size(); ++line) {
    if (ledger.at(line))
      parts.push_back(fmt::format("{} {}", ledger_names.at(line), to_text(ledger.at(line))));
  }
  const Bytes need = total(ledger);
  const Bytes room = room_in(plan, tier);
  throw DoesNotFit(fmt::format(
      "{} on chip {} needs {} ({}) but has {}{}, which is {} short.{}", plan.system().tier_name(tier),
      plan.chip_of(slot), to_text(need), fmt::join(parts, ", "), to_text(room),
      plan.settings.replicas > 1 ? " for a replica" : "", to_text(need - room), least_chips(plan, tier)));
}

/// Names the memory that is fullest. `ledgers` run over each slot's memories.
void refuse_overfull(const Plan& plan, const std::vector<Ledger>& ledgers) {
  const std::vector<TierId> tiers = plan.system().memories();
  std::vector<Bytes> rooms;
  rooms.reserve(tiers.size());
  for (const TierId tier : tiers) rooms.push_back(room_in(plan, tier));
  std::optional<std::size_t> fullest;
  double most = 0;
  for (std::size_t index = 0; index < ledgers.size(); ++index) {
    const Bytes need = total(ledgers[index]);
    const Bytes room = rooms[index % tiers.size()];
    if (need <= room || need / room <= most) continue;
    most = need / room;
    fullest = index;
  }
  if (fullest)
    refuse(plan, static_cast<Count>(*fullest / tiers.size()), tiers[*fullest % tiers.size()],
           ledgers[*fullest]);
}

}  // namespace

std::vector<Needs> needs_of(const Plan& plan, const Block& block) {
  std::vector<Needs> needs(block.origins() + 1);
  const std::vector<Life> lives = lives_of(block);
  std::vector<bool> stashed(block.tensors.size());
  for (const TensorId tensor : stashed_tensors(block)) stashed[tensor] = true;
  // Each tensor is added where its life begins and taken away where it ends, and running sums do the rest.
  std::vector<Bytes> live(block.ops.size() + 1);
  std::vector<Bytes> crossing(needs.size() + 1);
  const auto spans = [](std::vector<Bytes>& changes, Count first, Count last, Bytes bytes) {
    changes[first] += bytes;
    changes[last + 1] -= bytes;
  };

  for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
    const Tensor& tensor = block.tensors[id];
    const Life& life = lives[id];
    if (life.first < 0 || tensor.tied) continue;
    const int owner = block.ops[life.first].origin;
    if (tensor.role != Role::activation) {
      needs[owner].stored.at(index_of(tensor.role)) +=
          tensor.bytes() * (tensor.role == Role::cache ? plan.micro_batches : 1);
      continue;
    }
    if (stashed[id]) needs[block.ops[life.last].origin].stash += tensor.bytes();
    if (!stashed[id]) spans(live, life.first, life.last, tensor.bytes());
    if (life.last_forward < 0) continue;
    if (id != block.input) needs[owner].output += tensor.bytes();
    const int last = id == block.output ? block.origins() : block.ops[life.last_forward].origin;
    spans(crossing, id == block.input ? 0 : owner + 1, last, tensor.bytes());
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());
  for (std::size_t op = 0; op < needs.size(); ++op) needs[op].crossing = crossing[op];
  for (std::size_t op = 0; op < block.ops.size(); ++op) {
    Bytes& workspace = needs[block.ops[op].origin].workspace;
    workspace = std::max(workspace, live[op]);
  }
  if (plan.layout.spatial) {
    // Each kernel keeps its own double buffer, for good.
    for (Needs& op : needs) {
      op.stored[index_of(Role::activation)] = op.output * 2;
      op.workspace = {};
    }
  }
  return needs;
}

Count items_in_flight(const Plan& plan, Count stage) {
  const Settings& settings = plan.settings;
  const Count later = plan.stage_count() - 1 - stage;
  // A placed kernel keeps at least one sequence, since attention's gradient needs all of its chunks.
  if (plan.layout.spatial) return plan.chunks;
  return std::min(plan.items(), (settings.schedule == Schedule::grouped ? 2 : 1) * later + 1);
}

Bytes room_in(const Plan& plan, TierId tier) {
  const bool on_pes = tier == sram || plan.system().tiers[tier].attach == Attach::pe;
  const double fill = plan.layout.spatial && on_pes ? plan.system().compiler.fill : 1;
  return Bytes(part_of(plan.system().capacity(tier).value(), 0, fill) / plan.settings.replicas);
}

void passes::account_memory(Plan& plan) {
  std::vector<std::vector<Needs>> needs;
  std::vector<std::pair<Segment, Needs>> wholes;
  for (const Block& block : plan.graph.blocks) {
    const Segment whole{static_cast<int>(needs.size()), {}, {block.origins()}};
    wholes.emplace_back(whole, needs_within(needs.emplace_back(needs_of(plan, block)), whole));
  }
  const Placement& place = plan.settings.place;
  const std::vector<TierId> tiers = plan.system().memories();
  std::vector<Ledger> ledgers(plan.settings.pp * tiers.size());
  const auto ledger_of = [&](Count slot, TierId tier) -> Ledger& {
    return ledgers[slot * tiers.size() + tier + 1];
  };

  for (Stage& stage : plan.stages) {
    Bytes& workspace = ledger_of(stage.slot, place.activations)[workspace_line];
    for (const Segment& segment : stage.segments) {
      const auto& [whole, of_whole] = wholes[segment.block];
      const Needs need = segment.from == whole.from && segment.to == whole.to
                             ? of_whole
                             : needs_within(needs[segment.block], segment);
      for (std::size_t role = 0; role < need.stored.size(); ++role)
        ledger_of(stage.slot, place.of(static_cast<Role>(role))).at(role) +=
            need.stored.at(role) * segment.repeat;
      workspace = std::max(workspace, need.workspace);
      stage.stash += need.stash * segment.repeat;
      // Recomputation starts from the stage's input, also where that lies inside a layer.
      if (segment.from != Cut{} && plan.settings.recompute == Recompute::full) stage.stash += need.crossing;
      stage.output = need.output;
    }
  }
  for (Count slot = 0; slot < plan.settings.pp; ++slot)
    ledger_of(slot, place.activations)[stash_line] = peak_stash(plan, slot);
  refuse_overfull(plan, ledgers);

  for (Count slot = 0; slot < plan.settings.pp; ++slot) {
    for (const TierId tier : tiers) {
      // The stash comes and goes with the schedule, which holds it.
      for (std::size_t line = 0; line < stash_line; ++line) {
        if (const Bytes bytes = ledger_of(slot, tier).at(line))
          plan.program.residents.push_back(
              {plan.chip_of(slot), tier, std::string(ledger_names.at(line)), bytes * plan.settings.replicas});
      }
    }
  }
}

}  // namespace dfsim
