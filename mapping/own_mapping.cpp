#include "mapping/own_mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/passes/extract.h"
#include "mapping/strategy.h"

namespace dfsim {
namespace {

constexpr std::string_view inside = " at ";

using Instance = OperatorNames::Instance;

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

class Adopter {
 public:
  explicit Adopter(Mapping& mapping) : mapping_(mapping), names_(mapping.graph), instances_(names_.all()) {}

  void run() {
    adopt_shards(mapping_.job->own_mapping.section("shards"));
    for (const Entry& entry : mapping_.job->own_mapping.section("cuts")) adopt_cuts(entry);
  }

 private:
  BlockKind block_at(Count op) const { return mapping_.graph.blocks[instances_[op].block].kind; }

  void adopt_shards(const Keys& shards) {
    const std::vector<std::string> modules = modules_of(mapping_.graph);
    std::map<std::string, std::string> known;
    for (const std::string& module : modules) known.emplace(lower_case(module), module);
    for (const Entry& entry : shards) {
      const std::string typed = name_in(entry, "layer.mlp: split");
      if (!known.contains(typed))
        entry.reject("the graph has no such module. " + choices_for(typed, {modules.begin(), modules.end()}));
      const std::string& name = known.at(typed);
      if (same_name(entry.text, "split")) continue;
      if (!same_name(entry.text, "whole")) entry.reject(choices_for(entry.text, {"split", "whole"}));
      if (mapping_.settings.sequence_parallel)
        entry.reject("mapping.sequence_parallel leaves no chip all the tokens that a whole module needs");
      const auto has_experts = [&](const Instance& at) {
        return at.op->experts > 0 && mapping_.graph.blocks[at.block].name + "." + at.op->module == name;
      };
      if (std::gcd(mapping_.settings.ep, mapping_.settings.tp) > 1 &&
          std::ranges::any_of(instances_, has_experts))
        entry.reject("mapping.ep divides this module's experts over the tp group");
      mapping_.decisions.whole_modules.insert(name);
    }
  }

  Cut cut_of(const Entry& entry, const std::string& text) const {
    const std::size_t at = names_.has(text) ? std::string::npos : text.rfind(inside);
    Cut cut{names_.number_of(entry, text.substr(0, at))};
    // Its passes share one copy of its weights.
    if (mapping_.layout.grain == Layout::Grain::layer && block_at(cut.op) == BlockKind::draft)
      entry.reject(fmt::format("'{}': this strategy keeps the draft model on the first stage", text));
    if (at == std::string::npos) return cut;
    try {
      cut.fraction = parse_quantity(text.substr(at + inside.size()), Dimension::none, {});
    } catch (const InputError&) {
      cut.fraction = -1;
    }
    if (cut.fraction < 0 || cut.fraction >= 1)
      entry.reject(fmt::format("'{}': expected a fraction from 0 to below 1", text));
    if (cut.fraction > 0 && mapping_.layout.grain != Layout::Grain::column)
      entry.reject(fmt::format("'{}': this strategy cannot cut inside an operator", text));
    const Instance& instance = instances_[cut.op];
    const double units = real(cuttable_units(mapping_.graph.blocks[instance.block], *instance.op));
    if (cut.fraction > 0 && units == 1)
      entry.reject(fmt::format("'{}': only an operator with weights or a cache can be cut", text));
    return cut;
  }

  void adopt_cuts(const Entry& entry) {
    if (!entry.items) entry.reject("expected a list with the first operator of each stage but the first");
    if (!mapping_.settings.layers_per_stage.empty())
      entry.reject("mapping.layers_per_stage also sets the cuts; remove one");
    if (std::ssize(*entry.items) != mapping_.stage_count() - 1) {
      entry.reject(fmt::format("{} take {}, not {}. Without the list, dfsim cuts",
                               counted(mapping_.stage_count(), "stage"),
                               counted(mapping_.stage_count() - 1, "cut"), entry.items->size()));
    }
    std::vector<Cut>& cuts = mapping_.decisions.cuts;
    for (const std::string& item : *entry.items) {
      const Cut cut = cut_of(entry, lower_case(item));
      if (cut <= (cuts.empty() ? Cut{} : cuts.back()))
        entry.reject(fmt::format("'{}' leaves stage {} nothing to do; cuts must follow the graph's order",
                                 item, cuts.size()));
      cuts.push_back(cut);
    }
    // A tied table is stored once only while the embedding and the head share the first chip.
    if (mapping_.head_on_first_chip && (block_at(cuts.front().op) == BlockKind::embedding ||
                                        block_at(cuts.back().op - 1) == BlockKind::head))
      entry.reject("this strategy keeps the embedding and the head whole, on the first chip");
  }

  Mapping& mapping_;
  OperatorNames names_;
  const std::vector<Instance>& instances_;
};

}  // namespace

OperatorNames::OperatorNames(const Graph& graph) {
  std::vector<Count> seen(graph.blocks.size());
  Count layer = 0;
  for (const Graph::Run& run : graph.runs) {
    const Block& block = graph.blocks[run.block];
    for (Count repeat = 0; repeat < run.repeat; ++repeat) {
      std::string prefix = block.name + ".";
      if (block.kind == BlockKind::layer) prefix += fmt::format("{}.", layer++);
      if (block.kind == BlockKind::draft) prefix += fmt::format("{}.", seen[run.block]++);
      for (const Op& op : block.ops) {
        if (op.phase != Phase::forward || op.kind == OpKind::collective) continue;
        numbers_.emplace(lower_case(prefix + op.name), instances_.size());
        instances_.push_back({prefix + op.name, run.block, &op});
      }
    }
  }
}

Count OperatorNames::number_of(const Entry& entry, const std::string& name) const {
  if (has(name)) return numbers_.at(name);
  std::vector<std::string_view> valid;
  valid.reserve(instances_.size());
  for (const Instance& instance : instances_) valid.push_back(instance.name);
  entry.reject(fmt::format("the graph has no operator '{}'. {}They run from {} to {}", name,
                           suggestion(name, valid), valid.front(), valid.back()));
}

std::string name_in(const Entry& entry, const char* example) {
  const std::size_t dot = entry.key.find('.');
  if (dot == std::string::npos) entry.reject(fmt::format("expected lines such as '{}'", example));
  return entry.key.substr(dot + 1);
}

std::string write_own_mapping(Keys keys, const Mapping& mapping) {
  for (const char* key : {"mapping.file", "mapping.layers_per_stage"}) keys.erase(key);
  std::string text =
      fmt::format("# Replay with mapping.file. What is left out, dfsim decides.\nversion: {}\n{}",
                  Listing::version, to_yaml(keys, "mapping"));
  const Decisions& decisions = mapping.decisions;
  const std::vector<Instance> instances = OperatorNames(mapping.graph).all();
  if (mapping.settings.tp > 1) {
    text += "# Whether the tp chips split a module, or each runs it whole.\nshards:\n";
    for (const std::string& module : modules_of(mapping.graph))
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

void adopt_own_mapping(Mapping& mapping) {
  if (!mapping.job->own_mapping.empty()) Adopter(mapping).run();
}

}  // namespace dfsim
