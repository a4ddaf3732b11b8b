#include "mapping/own_mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/memory.h"
#include "mapping/strategies/whole_graph/place.h"

namespace dfsim {
namespace {

constexpr std::string_view inside = " at ";

/// A forward operator of the unrolled graph.
struct Instance {
  std::string name;  ///< "layer.3.qkv"
  int block;
  const Op* op;
};

std::vector<Instance> instances_of(const Graph& graph) {
  std::vector<Instance> all;
  std::vector<Count> seen(graph.blocks.size());
  Count layer = 0;
  for (const Graph::Run& run : graph.runs) {
    const Block& block = graph.blocks[run.block];
    for (Count repeat = 0; repeat < run.repeat; ++repeat) {
      std::string prefix = block.name + ".";
      if (block.kind == BlockKind::layer) prefix += fmt::format("{}.", layer++);
      if (block.kind == BlockKind::draft) prefix += fmt::format("{}.", seen[run.block]++);
      for (const Op& op : block.ops) {
        if (op.phase == Phase::forward && op.kind != OpKind::collective)
          all.push_back({prefix + op.name, run.block, &op});
      }
    }
  }
  return all;
}

/// The modules that a tp group can divide, as "block.module".
std::vector<std::string> modules_of(const Graph& graph) {
  std::vector<std::string> modules;
  for (const Block& block : graph.blocks) {
    std::set<std::string_view> seen;
    for (const Op& op : block.ops) {
      if (seen.insert(op.module).second) modules.push_back(block.name + "." + op.module);
    }
  }
  return modules;
}

/// Plain where YAML allows it. Otherwise fmt's escapes are among YAML's own.
std::string scalar(const std::string& text) {
  const bool is_plain =
      lower_case(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._- ") == std::string::npos &&
      !text.starts_with('-');
  return is_plain ? text : fmt::format("{:?}", text);
}

Grid area_of(const Plan& plan) {
  return {plan.system().pe.grid.x / plan.settings.replicas, plan.system().pe.grid.y};
}

class Adopter {
 public:
  explicit Adopter(Plan& plan)
      : plan_(plan), given_(plan.job->own_mapping), instances_(instances_of(plan.graph)) {
    for (std::size_t index = 0; index < instances_.size(); ++index)
      numbers_.emplace(lower_case(instances_[index].name), index);
  }

  void run() {
    adopt_shards(given_.section("shards"));
    for (const Entry& entry : given_.section("cuts")) adopt_cuts(entry);
    adopt_regions(given_.section("regions"));
  }

 private:
  Count number_of(const Entry& entry, const std::string& name) const {
    if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
    std::vector<std::string_view> valid;
    valid.reserve(instances_.size());
    for (const Instance& instance : instances_) valid.push_back(instance.name);
    entry.reject(fmt::format("the graph has no operator '{}'. {}They run from {} to {}", name,
                             suggestion(name, valid), valid.front(), valid.back()));
  }

  BlockKind block_at(Count op) const { return plan_.graph.blocks[instances_[op].block].kind; }

  static std::string name_in(const Entry& entry, const char* example) {
    const std::size_t dot = entry.key.find('.');
    if (dot == std::string::npos) entry.reject(fmt::format("expected lines such as '{}'", example));
    return entry.key.substr(dot + 1);
  }

  void adopt_shards(const Keys& shards) {
    const std::vector<std::string> modules = modules_of(plan_.graph);
    std::map<std::string, std::string> known;
    for (const std::string& module : modules) known.emplace(lower_case(module), module);
    for (const Entry& entry : shards) {
      const std::string typed = name_in(entry, "layer.mlp: split");
      if (!known.contains(typed))
        entry.reject("the graph has no such module. " + choices_for(typed, {modules.begin(), modules.end()}));
      const std::string& name = known.at(typed);
      if (same_name(entry.text, "split")) continue;
      if (!same_name(entry.text, "whole")) entry.reject(choices_for(entry.text, {"split", "whole"}));
      if (plan_.settings.sequence_parallel)
        entry.reject("mapping.sequence_parallel leaves no chip all the tokens that a whole module needs");
      const auto has_experts = [&](const Instance& at) {
        return at.op->experts > 0 && plan_.graph.blocks[at.block].name + "." + at.op->module == name;
      };
      if (std::gcd(plan_.settings.ep, plan_.settings.tp) > 1 && std::ranges::any_of(instances_, has_experts))
        entry.reject("mapping.ep divides this module's experts over the tp group");
      plan_.decisions.whole_modules.insert(name);
    }
  }

  Cut cut_of(const Entry& entry, const std::string& text) const {
    const std::size_t at = numbers_.contains(text) ? std::string::npos : text.rfind(inside);
    Cut cut{number_of(entry, text.substr(0, at))};
    // Its passes share one copy of its weights.
    if (plan_.layout.grain == Layout::Grain::layer && block_at(cut.op) == BlockKind::draft)
      entry.reject(fmt::format("'{}': this strategy keeps the draft model on the first stage", text));
    if (at == std::string::npos) return cut;
    try {
      cut.fraction = parse_quantity(text.substr(at + inside.size()), Dimension::none, {});
    } catch (const InputError&) {
      cut.fraction = -1;
    }
    if (cut.fraction < 0 || cut.fraction >= 1)
      entry.reject(fmt::format("'{}': expected a fraction from 0 to below 1", text));
    if (cut.fraction > 0 && plan_.layout.grain != Layout::Grain::column)
      entry.reject(fmt::format("'{}': this strategy cannot cut inside an operator", text));
    const Instance& instance = instances_[cut.op];
    const double units = real(cuttable_units(plan_.graph.blocks[instance.block], *instance.op));
    if (cut.fraction > 0 && units == 1)
      entry.reject(fmt::format("'{}': only an operator with weights or a cache can be cut", text));
    return cut;
  }

  void adopt_cuts(const Entry& entry) {
    if (!entry.items) entry.reject("expected a list with the first operator of each stage but the first");
    if (!plan_.settings.layers_per_stage.empty())
      entry.reject("mapping.layers_per_stage also sets the cuts; remove one");
    if (std::ssize(*entry.items) != plan_.stage_count() - 1) {
      entry.reject(fmt::format("{} take {}, not {}. Without the list, dfsim cuts",
                               counted(plan_.stage_count(), "stage"), counted(plan_.stage_count() - 1, "cut"),
                               entry.items->size()));
    }
    std::vector<Cut>& cuts = plan_.decisions.cuts;
    for (const std::string& item : *entry.items) {
      const Cut cut = cut_of(entry, lower_case(item));
      if (cut <= (cuts.empty() ? Cut{} : cuts.back()))
        entry.reject(fmt::format("'{}' leaves stage {} nothing to do; cuts must follow the graph's order",
                                 item, cuts.size()));
      cuts.push_back(cut);
    }
    // A tied table is stored once only while the embedding and the head share the first chip.
    if (plan_.returns_to_first() && (block_at(cuts.front().op) == BlockKind::embedding ||
                                     block_at(cuts.back().op - 1) == BlockKind::head))
      entry.reject("this strategy keeps the embedding and the head whole, on the first chip");
  }

  Region region_of(const Entry& entry) const {
    const Schema schema{"", {{entry.key, types::counts(1 << 24)}}};
    Keys alone;
    alone.set(entry);
    const std::vector<Count> numbers =
        entry.items ? Reader(alone, schema).counts(entry.key) : std::vector<Count>{};
    if (numbers.size() != 4 || numbers[2] == 0 || numbers[3] == 0)
      entry.reject("expected [x, y, width, height], of at least one PE");
    const Region region{numbers[0], numbers[1], numbers[2], numbers[3]};
    const Grid area = area_of(plan_);
    if (region.x + region.width > area.x || region.y + region.height > area.y)
      entry.reject(fmt::format("it lies outside the {} PEs that a replica has", to_text(area)));
    return region;
  }

  void adopt_regions(const Keys& given) {
    if (given.begin() == given.end()) return;
    if (!plan_.layout.spatial) given.begin()->reject("this strategy places no kernels; remove the regions");
    std::vector<Region>& regions = plan_.decisions.regions;
    regions.resize(instances_.size());
    for (const Entry& entry : given)
      regions[number_of(entry, name_in(entry, "layer.0.qkv: [0, 0, 40, 100]"))] = region_of(entry);
    const auto missing = std::ranges::find(regions, 0, &Region::pes);
    if (missing != regions.end()) {
      throw InputError(fmt::format("{}: '{}' has no region. Give all or none", given.begin()->origin,
                                   instances_[missing - regions.begin()].name));
    }
  }

  Plan& plan_;
  const Keys& given_;
  std::vector<Instance> instances_;
  std::unordered_map<std::string, Count> numbers_;  ///< By names in lower case, as keys are.
};

void check_apart(const Plan& plan, const std::vector<Instance>& instances) {
  const std::vector<Region>& regions = plan.decisions.regions;
  const std::vector<Cut>& cuts = plan.decisions.cuts;
  // By stage and left edge, so that only those that follow closely can overlap.
  std::vector<std::array<Count, 3>> order;
  for (Count op = 0; op < std::ssize(regions); ++op)
    order.push_back({std::ranges::upper_bound(cuts, Cut{op}) - cuts.begin(), regions[op].x, op});
  std::ranges::sort(order);
  for (auto one = order.begin(); one != order.end(); ++one) {
    const auto [stage, left, op] = *one;
    const Region& a = regions[op];
    for (auto other = one + 1;
         other != order.end() && *other < std::array<Count, 3>{stage, left + a.width, 0}; ++other) {
      const Region& b = regions[other->back()];
      if (a.y >= b.y + b.height || b.y >= a.y + a.height) continue;
      plan.job->own_mapping.find("regions." + lower_case(instances[op].name))
          ->reject(
              fmt::format("it overlaps '{}' on chip {}", instances[other->back()].name, plan.chip_of(stage)));
    }
  }
}

void check_room(const Plan& plan, const std::vector<Instance>& instances) {
  const System& system = plan.system();
  const PeMarks dead(system.faults.dead_pes, area_of(plan));
  std::vector<std::vector<Needs>> needs;
  for (const Block& block : plan.graph.blocks) needs.push_back(needs_of(plan, block));
  for (std::size_t op = 0; op < instances.size(); ++op) {
    const Needs& need = needs[instances[op].block][instances[op].op->origin];
    std::map<TierId, Bytes> stored;
    for (std::size_t role = 0; role < need.stored.size(); ++role)
      stored[plan.settings.place.of(static_cast<Role>(role))] += need.stored.at(role);
    const Region& region = plan.decisions.regions[op];
    const Count live = region.pes() - dead.within(region);
    for (const auto& [tier, bytes] : stored) {
      const bool on_pes = tier == sram || system.tiers[tier].attach == Attach::pe;
      const double least = std::max(std::ceil(bytes / system.capacity(tier) * real(system.pes())), 1.0);
      if (!on_pes || real(live) >= least) continue;
      throw DoesNotFit(fmt::format("{} of '{}' needs {}, which takes {} working {}s, but its region has {}.",
                                   system.tier_name(tier), instances[op].name, to_text(bytes),
                                   with_commas(std::llround(least)), system.pe.compute_unit,
                                   with_commas(live)));
    }
  }
}

}  // namespace

std::string write_own_mapping(Keys keys, const Plan& plan) {
  for (const char* key : {"mapping.file", "mapping.layers_per_stage"}) keys.erase(key);
  std::string text =
      fmt::format("# Replay with mapping.file. What is left out, dfsim decides.\nversion: {}\n{}",
                  Listing::version, to_yaml(keys, "mapping"));
  const Decisions& decisions = plan.decisions;
  const std::vector<Instance> instances = instances_of(plan.graph);
  if (plan.settings.tp > 1) {
    text += "# Whether the tp chips split a module, or each runs it whole.\nshards:\n";
    for (const std::string& module : modules_of(plan.graph))
      text += fmt::format("  {}: {}\n", scalar(module),
                          decisions.whole_modules.contains(module) ? "whole" : "split");
  }
  if (!decisions.cuts.empty()) text += "# Where each stage but the first begins.\ncuts:\n";
  for (const Cut& cut : decisions.cuts) {
    const std::string& name = instances[cut.op].name;
    text += fmt::format("  - {}\n",
                        scalar(cut.fraction == 0 ? name : fmt::format("{}{}{}", name, inside, cut.fraction)));
  }
  if (!decisions.regions.empty())
    text += "# Each kernel's PEs on its stage's chip, as [x, y, width, height].\nregions:\n";
  for (std::size_t op = 0; op < decisions.regions.size(); ++op) {
    const Region& region = decisions.regions[op];
    text += fmt::format("  {}: [{}, {}, {}, {}]\n", scalar(instances[op].name), region.x, region.y,
                        region.width, region.height);
  }
  return text;
}

OwnMapping read_own_mapping(const Listing& file) {
  OwnMapping own;
  for (Entry entry : file.parse()) {
    if (entry.unset) continue;
    if (is_within(entry.key, "shards") || is_within(entry.key, "cuts") || is_within(entry.key, "regions")) {
      own.decided.append(std::move(entry));
      continue;
    }
    if (entry.key == "file") entry.reject("a mapping cannot name another");
    if (mapping_schema().find(entry.key) == nullptr) {
      std::vector<std::string_view> valid{"shards", "cuts", "regions"};
      for (const KeySpec& spec : mapping_schema().keys) valid.push_back(spec.key);
      entry.reject("unknown key of a mapping. " + choices_for(split(entry.key, '.').front(), valid));
    }
    entry.key.insert(0, "mapping.");
    own.keys.append(std::move(entry));
  }
  return own;
}

void adopt_own_mapping(Plan& plan) {
  if (plan.job->own_mapping.begin() != plan.job->own_mapping.end()) Adopter(plan).run();
}

void check_own_regions(const Plan& plan) {
  const auto is_region = [](const Entry& entry) { return is_within(entry.key, "regions"); };
  if (plan.stages.empty() || std::ranges::none_of(plan.job->own_mapping, is_region)) return;
  const std::vector<Instance> instances = instances_of(plan.graph);
  check_apart(plan, instances);
  check_room(plan, instances);
}

}  // namespace dfsim
