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
Bytes peak_stash(const Mapping& mapping, Count slot) {
  const Settings& settings = mapping.settings;
  Bytes held;
  if (settings.virtual_stages == 1 || settings.schedule != Schedule::one_f_one_b) {
    for (Count stage = slot; stage < std::ssize(mapping.stages); stage += settings.pp)
      held += mapping.stages[stage].stash * memory_policy(mapping).in_flight(mapping, stage);
    return held;
  }
  // Virtual stages peak at different times, and may differ in size.
  const OneFOneBOrder order(mapping, slot);
  Bytes peak;
  for (Count pass = 0; pass < std::min(order.passes(), order.warm_up() + order.period()); ++pass) {
    peak = std::max(peak, held += mapping.stages[order.forward_stage(pass)].stash);
    if (pass >= order.warm_up()) held -= mapping.stages[order.backward_stage(pass - order.warm_up())].stash;
  }
  return peak;
}

Bytes total(const Ledger& ledger) {
  return std::accumulate(ledger.begin(), ledger.end(), Bytes());
}

/// The chips that the model's weights and cache need, however they are mapped.
std::string least_chips(const Mapping& mapping, TierId tier) {
  const Graph whole = build_graph(mapping.workload());
  const auto placed_here = [&](Role role) {
    return mapping.tier_of(role) == tier
               ? whole.total([&](const Block& block) { return bytes_of(block, role); })
               : Bytes();
  };
  const Bytes weights = placed_here(Role::weight);
  const Bytes room = mapping.system().capacity(tier);
  const auto chips_for = [&](Bytes bytes) {
    return static_cast<Count>((bytes.value() + room.value() - 1) / room.value());
  };
  const Count chips = mapping.job->chips;
  if (chips_for(weights) > chips) {
    return fmt::format(" The weights alone need {}: they are {} B, which is {} B too many.",
                       counted(chips_for(weights), "chip"), with_commas(weights.value()),
                       with_commas((weights - room * chips).value()));
  }
  const Count with_cache = chips_for(weights + placed_here(Role::cache));
  return with_cache > chips ? fmt::format(" The weights and the cache need {}.", counted(with_cache, "chip"))
                            : "";
}

[[noreturn]] void refuse(const Mapping& mapping, Count slot, TierId tier, const Ledger& ledger) {
  if (!mapping.explains) throw DoesNotFit("");
  std::vector<std::string> parts;
  for (std::size_t line = 0; line < ledger.size(); ++line) {
    if (ledger.at(line))
      parts.push_back(fmt::format("{} {}", ledger_names.at(line), to_text(ledger.at(line))));
  }
  const Bytes need = total(ledger);
  const Bytes room = room_in(mapping, tier);
  throw DoesNotFit(fmt::format(
      "{} on chip {} needs {} ({}) but has {}{}, which is {} short.{}", mapping.system().tier_name(tier),
      mapping.chip_of(slot), to_text(need), fmt::join(parts, ", "), to_text(room),
      mapping.settings.replicas > 1                               ? " for a replica"
      : tier == 0 && mapping.system().software.reserved_share > 0 ? " beside the software's reserve"
                                                                  : "",
      to_text(need - room), least_chips(mapping, tier)));
}

/// Names the memory that is fullest. `ledgers` run over each slot's memories.
void refuse_overfull(const Mapping& mapping, const std::vector<Ledger>& ledgers) {
  const std::vector<TierId> tiers = mapping.system().memories();
  std::vector<Bytes> rooms;
  rooms.reserve(tiers.size());
  for (const TierId tier : tiers) rooms.push_back(room_in(mapping, tier));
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
    refuse(mapping, static_cast<Count>(*fullest / tiers.size()), tiers[*fullest % tiers.size()],
           ledgers[*fullest]);
}

}  // namespace

std::vector<Footprint> footprints_of(const Mapping& mapping, const Block& block) {
  std::vector<Footprint> needs(block.origins() + 1);
  const std::vector<Life> lives = lives_of(block);
  // Sharding has added tensors since the graph marked its stash.
  std::vector<bool> stashed(block.tensors.size());
  for (const TensorId tensor : stashed_tensors(block)) stashed[tensor] = true;
  const Settings& settings = mapping.settings;
  Bytes gathered;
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
      const bool is_sharded =
          tensor.role == Role::gradient || (tensor.role == Role::weight && settings.fsdp_stage == 3);
      const Count shards = is_sharded ? mapping.sharers(tensor.of_experts).shards.count : 1;
      needs[owner].stored.at(index_of(tensor.role)) +=
          ceil_div(tensor.bytes(), shards) * (tensor.role == Role::cache ? mapping.batch_parts : 1);
      // A layer in use is whole, and so are the weights of the one that is being gathered.
      if (shards > 1) gathered += tensor.bytes() * (tensor.role == Role::weight ? 2 : 1);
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
    workspace = std::max(workspace, live[op] + gathered);
  }
  for (Footprint& op : needs) memory_policy(mapping).adjust(op);
  return needs;
}

Footprint footprint_of(const std::vector<Footprint>& ops, const Segment& segment) {
  Footprint sum{.crossing = ops[segment.from.op].crossing};
  for (Count op = segment.from.op; op <= segment.to.op; ++op) {
    const auto [from, to] = segment.part_of(op);
    if (from == to) continue;
    for (std::size_t role = 0; role < sum.stored.size(); ++role)
      sum.stored.at(role) += Bytes(part_of(ops[op].stored.at(role).value(), from, to));
    sum.stash += Bytes(part_of(ops[op].stash.value(), from, to));
    sum.workspace = std::max(sum.workspace, ops[op].workspace);
  }
  const Footprint& next = ops[segment.to.op];
  sum.output = next.crossing + Bytes(part_of(next.output.value(), 0, segment.to.fraction));
  return sum;
}

const MemoryPolicy& memory_policy(const Mapping& mapping) {
  static const MemoryPolicy taking_turns;
  return mapping.layout.memory != nullptr ? *mapping.layout.memory : taking_turns;
}

Count MemoryPolicy::in_flight(const Mapping& mapping, Count stage) const {
  const Settings& settings = mapping.settings;
  const Count later = mapping.stage_count() - 1 - stage;
  return std::min(mapping.micro_batches(), (settings.schedule == Schedule::grouped ? 2 : 1) * later + 1);
}

Bytes room_in(const Mapping& mapping, TierId tier) {
  const double reserved = tier == 0 ? mapping.system().software.reserved_share : 0;
  const double fill = memory_policy(mapping).usable_share(mapping.system(), tier) * (1 - reserved);
  return Bytes(part_of(mapping.system().capacity(tier).value(), 0, fill) / mapping.settings.replicas);
}

void passes::account_memory(Mapping& mapping) {
  std::vector<std::vector<Footprint>> needs;
  std::vector<std::pair<Segment, Footprint>> wholes;
  for (const Block& block : mapping.graph.blocks) {
    const Segment whole{static_cast<int>(needs.size()), {}, {block.origins()}};
    wholes.emplace_back(whole, footprint_of(needs.emplace_back(footprints_of(mapping, block)), whole));
  }
  const std::vector<TierId> tiers = mapping.system().memories();
  std::vector<Ledger> ledgers(mapping.settings.pp * tiers.size());
  const auto ledger_of = [&](Count slot, TierId tier) -> Ledger& {
    return ledgers[slot * tiers.size() + tier + 1];
  };

  for (Stage& stage : mapping.stages) {
    Bytes& workspace = ledger_of(stage.slot, mapping.settings.activations_in)[workspace_line];
    for (const Segment& segment : stage.segments) {
      const auto& [whole, of_whole] = wholes[segment.block];
      const Footprint need = segment.from == whole.from && segment.to == whole.to
                                 ? of_whole
                                 : footprint_of(needs[segment.block], segment);
      for (std::size_t role = 0; role < need.stored.size(); ++role)
        ledger_of(stage.slot, mapping.tier_of(static_cast<Role>(role))).at(role) +=
            need.stored.at(role) * segment.repeat;
      workspace = std::max(workspace, need.workspace);
      stage.stash += need.stash * segment.repeat;
      // Recomputation starts from the stage's input, also where that lies inside a layer.
      if (segment.from != Cut{} && mapping.settings.recompute == Recompute::full)
        stage.stash += need.crossing;
      stage.output = need.output;
    }
  }
  for (Count slot = 0; slot < mapping.settings.pp; ++slot)
    ledger_of(slot, mapping.settings.activations_in)[stash_line] = peak_stash(mapping, slot);
  refuse_overfull(mapping, ledgers);

  for (Count slot = 0; slot < mapping.settings.pp; ++slot) {
    for (const TierId tier : tiers) {
      // The stash comes and goes with the schedule, which holds it.
      for (std::size_t line = 0; line < stash_line; ++line) {
        if (const Bytes bytes = ledger_of(slot, tier).at(line))
          mapping.residents.push_back({mapping.chip_of(slot), tier, std::string(ledger_names.at(line)),
                                       bytes * mapping.settings.replicas});
      }
    }
  }
}

}  // namespace dfsim
