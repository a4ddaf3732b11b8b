#include "mapping/passes/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/errors.h"
#include "base/text.h"
#include "graph/backward.h"
#include "mapping/passes/alternation.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"

namespace dfsim {
namespace {

constexpr auto role_names = name_list("activations", "weights", "gradients", "optimiser state", "cache");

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

using Ledger = std::map<std::string_view, Bytes>;

Bytes total(const Ledger& ledger) {
  Bytes sum;
  for (const auto& [what, bytes] : ledger) sum += bytes;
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
  for (const auto& [what, bytes] : ledger) {
    if (bytes) parts.push_back(fmt::format("{} {}", what, to_text(bytes)));
  }
  const Bytes need = total(ledger);
  const Bytes room = room_in(plan, tier);
  throw DoesNotFit(fmt::format(
      "{} on chip {} needs {} ({}) but has {}{}, which is {} short.{}", plan.system().tier_name(tier),
      plan.chip_of(slot), to_text(need), fmt::join(parts, ", "), to_text(room),
      plan.settings.replicas > 1 ? " for a replica" : "", to_text(need - room), least_chips(plan, tier)));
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
  for (const Block& block : plan.graph.blocks) needs.push_back(needs_of(plan, block));
  const Placement& place = plan.settings.place;
  std::map<std::pair<Count, TierId>, Ledger> ledgers;

  for (Stage& stage : plan.stages) {
    Ledger& activations = ledgers[{stage.slot, place.activations}];
    for (const Segment& segment : stage.segments) {
      for (Count op = segment.from.op; op <= segment.to.op; ++op) {
        const auto [from, to] = segment.part_of(op);
        if (from == to) continue;
        const Needs& need = needs[segment.block][op];
        for (std::size_t role = 0; role < need.stored.size(); ++role) {
          ledgers[{stage.slot, place.of(static_cast<Role>(role))}][role_names.at(role)] +=
              Bytes(part_of(need.stored.at(role).value(), from, to)) * segment.repeat;
        }
        stage.stash += Bytes(part_of(need.stash.value(), from, to)) * segment.repeat;
        activations["workspace"] = std::max(activations["workspace"], need.workspace);
      }
      // Recomputation starts from the stage's input, also where that lies inside a layer.
      if (segment.from != Cut{} && plan.settings.recompute == Recompute::full)
        stage.stash += needs[segment.block][segment.from.op].crossing;
      const Needs& next = needs[segment.block][segment.to.op];
      stage.output = next.crossing + Bytes(part_of(next.output.value(), 0, segment.to.fraction));
    }
  }
  for (Count slot = 0; slot < plan.settings.pp; ++slot)
    ledgers[{slot, place.activations}]["stashed activations"] = peak_stash(plan, slot);

  std::map<TierId, Bytes> room;
  for (const TierId tier : plan.system().memories()) room[tier] = room_in(plan, tier);
  const auto excess = [&](const auto& entry) { return total(entry.second) / room[entry.first.second]; };
  const auto& [where, fullest] = *std::ranges::max_element(ledgers, {}, excess);
  if (total(fullest) > room[where.second]) refuse(plan, where.first, where.second, fullest);
  for (const auto& [place_of, ledger] : ledgers) {
    for (const auto& [what, bytes] : ledger) {
      // The stash comes and goes with the schedule, which holds it.
      if (!bytes || what == "stashed activations") continue;
      plan.program.residents.push_back(
          {plan.chip_of(place_of.first), place_of.second, std::string(what), bytes * plan.settings.replicas});
    }
  }
}

}  // namespace dfsim
