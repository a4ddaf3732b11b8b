#include "scenarios/studies/search/search_space.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "arch/network.h"
#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "mapping/choice/knobs.h"
#include "mapping/compile.h"
#include "mapping/strategies/uncompiled.h"
#include "scenarios/studies/axis.h"

namespace dfsim {
namespace {

using StageLayers = std::vector<Count>;

/// All ways to give each stage at least one layer, and the two ends possibly none, unless there are too many.
std::optional<std::vector<StageLayers>> all_splits(Count layers, Count stages) {
  constexpr double most_splits = 32;
  const Count spare = layers - (stages - 2);
  double ways = 1;
  for (Count stage = 1; stage < stages && ways <= most_splits; ++stage)
    ways = ways * real(spare + stage) / real(stage);
  if (spare < 0 || ways > most_splits) return std::nullopt;
  std::vector<StageLayers> splits;
  StageLayers split;
  const auto extend = [&](const auto& self, Count left) -> void {
    const bool last = std::ssize(split) + 1 == stages;
    const Count later_middles = std::max<Count>(stages - 2 - std::ssize(split), 0);
    for (Count count = last ? left : Count{!split.empty()}; count <= left - later_middles; ++count) {
      split.push_back(count);
      last ? splits.push_back(split) : self(self, left - count);
      split.pop_back();
    }
  };
  extend(extend, layers);
  return splits;
}

/// The last stage also has the head, so it hands up to three layers to the others. The first, which stashes
/// most, is the last to get one.
std::vector<StageLayers> tapered_splits(Count layers, Count stages) {
  std::vector<StageLayers> splits;
  const Count even = layers / stages;
  for (Count last = even - 1; last >= std::max<Count>(even - 3, 0); --last) {
    StageLayers& split = splits.emplace_back();
    for (Count stage = stages - 2; stage >= 0; --stage)
      split.push_back(even_piece(layers - last, stages - 1, stage));
    split.push_back(last);
  }
  return splits;
}

void add_values(Knob& knob, const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    if (std::ranges::find(knob.values, value) == knob.values.end()) knob.values.push_back(value);
  }
}

/// A strategy lists the values that its compiler falls back on until the job fits. The fastest may be others.
void widen(Knob& knob, const Job& job, const Division& division) {
  const Workload& workload = job.workload;
  const Count batch = ceil_div(workload.batch, division.dp);
  if (knob.key == "micro_batch") {
    for (const Count size : divisors(batch)) add_values(knob, {std::to_string(size)});
  } else if (knob.key == "sequence_parallel" && division.tp > 1 && !workload.decodes()) {
    knob.values = {"", "true"};
  } else if (knob.key == "ep") {
    for (const Count ways : divisors(division.dp * division.tp)) {
      if (ways <= workload.model.experts.count) add_values(knob, {std::to_string(ways)});
    }
  } else if (knob.key == "level") {
    add_values(knob, {"O3", "O1", "O0"});
  } else if (knob.key == "replicas") {
    knob.values = {""};
    for (Count copies = 2; copies <= std::min({batch, job.system.pe.grid.x, Count{8}}); copies *= 2)
      add_values(knob, {std::to_string(copies)});
  } else if (knob.key == "algorithm" && workload.kind == WorkloadKind::collective) {
    add_values(knob, {"ring", "tree", "direct"});
  } else if (knob.key == "chunk" && !knob.values.empty()) {
    // Smaller chunks fill a pipeline sooner.
    knob.values.resize(std::min<std::size_t>(knob.values.size(), division.pp > 1 ? 4 : 1));
    knob.values.front() = "";
  }
}

std::vector<Count> values_of(const Keys& keys, const char* key, Count given, std::vector<Count> otherwise) {
  return keys.has(key) ? std::vector{given} : std::move(otherwise);
}

}  // namespace

std::vector<const Strategy*> strategies_to_search(const Scenario& scenario) {
  if (uncompiled_strategy(scenario.job.workload) != nullptr) return {&strategy_of(scenario)};
  return open_strategies(scenario.keys, scenario.job.system);
}

std::vector<Division> divisions_to_search(const Scenario& scenario, const Strategy& strategy,
                                          std::optional<Count> most_chips) {
  const Job& job = scenario.job;
  const Keys keys = scenario.keys.section("mapping");
  std::vector<Division> all;
  if (!most_chips) {
    std::set<std::pair<Count, Count>> seen;
    for (const Settings& settings : divisions(job, strategy, keys)) {
      if (seen.emplace(settings.tp, settings.pp).second)
        all.push_back({&strategy, settings.dp, settings.tp, settings.pp});
    }
    return all;
  }
  const Count most = std::min(*most_chips, max_chips(job.system));
  const Settings given = read_settings(keys, job.system);
  const bool has_model = job.workload.has_model();
  std::vector<Count> depths{1};
  if (strategy.pipeline_parallel && has_model) {
    const Count layers = job.workload.model.layers + Count{strategy.layout.ends_apart};
    while (depths.back() < layers) depths.push_back(depths.back() + 1);
    while (strategy.layout.grain != Layout::Grain::layer && depths.back() < 8 * layers)
      depths.push_back(2 * depths.back());
  }
  const Count widest = !strategy.tensor_parallel ? 1 : (has_model ? job.workload.model.heads : 1024);
  for (const Count dp : values_of(keys, "mapping.dp", given.dp, divisors(job.workload.batch))) {
    for (const Count tp : values_of(keys, "mapping.tp", given.tp, divisors(widest))) {
      for (const Count pp : values_of(keys, "mapping.pp", given.pp, depths)) {
        if (dp * tp * pp <= most && dp * tp % given.ep == 0) all.push_back({&strategy, dp, tp, pp});
      }
      if (std::ssize(all) > limits::sweep_points) {
        throw InputError(fmt::format(
            "search.limits.chips = {}: that is past the limit of {} divisions; lower it, or set mapping.pp",
            *most_chips, with_commas(limits::sweep_points)));
      }
    }
  }
  return all;
}

Choices::Choices(const Job& job, const Division& division, const Keys& given) {
  keys_.set("mapping.strategy", std::string(division.strategy->name), "search");
  keys_.set("mapping.dp", std::to_string(division.dp), "search");
  keys_.set("mapping.tp", std::to_string(division.tp), "search");
  keys_.set("mapping.pp", std::to_string(division.pp), "search");
  keys_.apply(given.section("mapping"));
  const Settings settings = read_settings(keys_, job.system);
  std::vector<Knob> knobs = division.strategy->knobs(job, settings);
  std::erase_if(knobs, [&](const Knob& knob) { return keys_.has("mapping." + knob.key); });
  add_stagings(job, division, settings, knobs);
  drop_knobs(knobs, {"virtual_stages", "layers_per_stage", "optimizer"});
  for (Knob& knob : knobs) {
    const Knob own = knob;
    widen(knob, job, division);
    // Of the memories that can hold the data, the strategy already takes the fastest.
    const bool is_searched = knob.values.size() > 1 && !knob.key.starts_with("place.");
    if (!own.values.empty() && (!is_searched || knob.values.front().empty())) left_.push_back(own);
    if (!is_searched) continue;
    items_ *= knob.values.size();
    searched_.push_back(std::move(knob));
  }
}

void Choices::add_stagings(const Job& job, const Division& division, const Settings& given,
                           const std::vector<Knob>& knobs) {
  const auto open = [&](const char* key) {
    const auto found = std::ranges::find(knobs, key, &Knob::key);
    return found == knobs.end() ? nullptr : &*found;
  };
  const Count layers = job.workload.model.layers;
  std::vector<Staging> shapes{{given.virtual_stages, given.layers_per_stage}};
  if (division.pp > 1 && open("layers_per_stage") != nullptr) {
    if (given.virtual_stages == 1 && !division.strategy->layout.spatial) {
      // Strategies with a finer grain balance their stages by time already.
      const bool by_layer = division.strategy->layout.grain == Layout::Grain::layer;
      for (StageLayers& split :
           all_splits(layers, division.pp)
               .value_or(by_layer ? tapered_splits(layers, division.pp) : std::vector<StageLayers>{}))
        shapes.push_back({1, std::move(split)});
    }
    for (Count turns = 2;
         open("virtual_stages") != nullptr && turns <= std::min<Count>(layers / division.pp, 64); ++turns) {
      if (turns <= 4 || layers % (division.pp * turns) == 0) shapes.push_back({turns});
    }
  }
  std::vector<OptimizerPlace> places{given.optimizer};
  if (const Knob* optimizer = open("optimizer")) {
    searches_optimizer_ = true;
    // Where the weights are in the only off-chip memory, the state has nowhere else to go.
    const Knob* weights = open("place.weights");
    const bool on_chip =
        weights != nullptr ? std::ranges::count(weights->values, "sram") > 0 : given.place.weights == sram;
    places.clear();
    for (const OptimizerPlace place :
         {OptimizerPlace::resident, OptimizerPlace::sharded, OptimizerPlace::off_chip}) {
      const bool differs = place != OptimizerPlace::off_chip || on_chip || job.system.tiers.size() > 1;
      if (differs && std::ranges::count(optimizer->values, name_of(place)) > 0) places.push_back(place);
    }
  }
  for (Staging& shape : shapes) {
    for (const OptimizerPlace place : places) {
      shape.optimizer = place;
      stagings_.push_back(shape);
    }
  }
}

template <class Visit>
void Choices::for_each_pick(std::size_t item, const Visit& visit) const {
  for (const Knob& knob : searched_) {
    if (const std::string& value = knob.values[item % knob.values.size()]; !value.empty())
      visit(knob.key, value);
    item /= knob.values.size();
  }
}

Keys Choices::keys_of(std::size_t item, const Staging& staging) const {
  Keys keys = keys_;
  for_each_pick(item, [&](const std::string& key, const std::string& value) {
    keys.set("mapping." + key, value, "search");
  });
  if (searches_optimizer_) keys.set("mapping.optimizer", std::string(name_of(staging.optimizer)), "search");
  if (staging.virtual_stages > 1)
    keys.set("mapping.virtual_stages", std::to_string(staging.virtual_stages), "search");
  if (!staging.layers_per_stage.empty()) {
    std::vector<std::string> items;
    for (const Count count : staging.layers_per_stage) items.push_back(std::to_string(count));
    keys.set({.key = "mapping.layers_per_stage",
              .text = fmt::format("[{}]", fmt::join(items, ",")),
              .items = items,
              .origin = "search"});
  }
  return keys;
}

std::string Choices::name_of_item(std::size_t item, bool whole) const {
  std::string name;
  for_each_pick(item, [&](const std::string& key, const std::string& value) {
    if (!whole || key != "chunk") name.append(key).append("=").append(value).append(" ");
  });
  for (const Knob& knob : left_) {
    if (knob.key != "schedule" && (!whole || knob.key != "chunk"))
      name.append(knob.values.front()).append(" ");
  }
  return name;
}

std::optional<Keys> Choices::keys_of_item(std::size_t item, bool whole) const {
  Keys keys = keys_of(item, {});
  for (const Knob& knob : left_) {
    if (keys.has("mapping." + knob.key) || (whole && knob.key == "chunk")) continue;
    if (knob.values.size() > 1) return std::nullopt;
    keys.set("mapping." + knob.key, knob.values.front());
  }
  return keys;
}

}  // namespace dfsim
