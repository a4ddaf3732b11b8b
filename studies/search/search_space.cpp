#include "studies/search/search_space.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "arch/network.h"
#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"

#include "mapping/strategies/uncompiled.h"
#include "studies/axis.h"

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

std::vector<Count> values_of(const Keys& keys, const char* key, Count given, std::vector<Count> otherwise) {
  return keys.has(key) ? std::vector{given} : std::move(otherwise);
}

}  // namespace

std::vector<const Strategy*> strategies_to_search(const Scenario& scenario) {
  if (uncompiled_strategy(scenario.job.workload) != nullptr) return {&strategy_of(scenario)};
  return open_strategies(scenario.keys, scenario.job.system);
}

std::vector<Parallelism> parallelisms_to_search(const Scenario& scenario, const Strategy& strategy,
                                                std::optional<Count> most_chips, Count used) {
  Job job = scenario.job;
  const Keys keys = scenario.keys.section("mapping");
  const Count most = most_chips ? std::min(*most_chips, max_chips(job.system)) : job.chips;
  const Settings given = read_settings(keys, job.system);
  std::vector<Parallelism> all;
  for (const Count chips : {used, most}) {
    job.chips = chips;
    try {
      if (chips > 0) all.append_range(parallelisms(job, strategy, keys));
    } catch (const InputError&) {
      if (!most_chips && chips == used) throw;
    }
  }
  const auto cleaned = [&] {
    const auto lacks = [&](const std::string& key, Count ways) {
      return ways > 1 && !keys.has("mapping." + key) && !job.system.software.has(key);
    };
    std::set<std::tuple<Count, Count, Count>> seen;
    std::erase_if(all, [&](const Parallelism& ways) {
      return lacks("tp", ways.tp) || lacks("pp", ways.pp) || !seen.emplace(ways.dp, ways.tp, ways.pp).second;
    });
    return all;
  };
  if (!most_chips) return cleaned();
  const Model* model = job.workload.model();
  std::vector<Count> depths{1};
  if (strategy.pipeline_parallel && model != nullptr) {
    const Count layers = model->layers + strategy.fewest_stages(job.workload) - 1;
    while (depths.back() < layers) depths.push_back(depths.back() + 1);
    while (strategy.layout.grain != Layout::Grain::layer && depths.back() < 8 * layers)
      depths.push_back(2 * depths.back());
  }
  const Count widest = !strategy.tensor_parallel ? 1 : (model != nullptr ? model->heads : 1024);
  for (const Count dp : values_of(keys, "mapping.dp", given.dp, divisors(job.workload.samples()))) {
    for (const Count tp : values_of(keys, "mapping.tp", given.tp, divisors(widest))) {
      for (const Count pp : values_of(keys, "mapping.pp", given.pp, depths)) {
        const Parallelism ways{dp, tp, pp, given.ep, given.cp};
        if (ways.chips() <= most && ways.data_ways() * tp % given.ep == 0 && dp % given.fsdp == 0 &&
            tp % given.tp_hidden == 0)
          all.push_back(ways);
      }
      if (std::ssize(all) > limits::sweep_points) {
        throw InputError(
            fmt::format("search.limits.chips = {}: that is past the limit of {} parallelisms; lower it, or "
                        "set mapping.pp",
                        *most_chips, with_commas(limits::sweep_points)));
      }
    }
  }
  return cleaned();
}

Choices::Choices(const Job& job, const Strategy& strategy, const Parallelism& ways, const Keys& given)
    : strategy_(&strategy) {
  keys_.set("mapping.strategy", std::string(strategy.name), "search");
  keys_.set("mapping.dp", std::to_string(ways.dp), "search");
  keys_.set("mapping.tp", std::to_string(ways.tp), "search");
  keys_.set("mapping.pp", std::to_string(ways.pp), "search");
  keys_.apply(given.section("mapping"));
  settings_ = read_settings(keys_, job.system, &strategy);
  knobs_ = strategy.knobs(job, settings_);
  std::erase_if(knobs_, [&](const Knob& knob) { return keys_.has("mapping." + knob.key); });
  add_stagings(job, knobs_);
  drop_knobs(knobs_, {"virtual_stages", "layers_per_stage", "optimizer"});
  for (Knob& knob : knobs_) {
    if (knob.searched.size() < 2) knob.searched = open_or({});
    setups_ *= knob.searched.size();
  }
}

void Choices::add_stagings(const Job& job, const std::vector<Knob>& knobs) {
  const Settings& given = settings_;
  const auto open = [&](const char* key) {
    const auto found = std::ranges::find(knobs, key, &Knob::key);
    return found == knobs.end() ? nullptr : &*found;
  };
  const Count layers = job.workload.model() != nullptr ? job.workload.model()->layers : 0;
  std::vector<Staging> shapes{{given.virtual_stages, given.layers_per_stage}};
  if (given.pp > 1 && open("layers_per_stage") != nullptr) {
    if (given.virtual_stages == 1 && strategy_->serial_layers) {
      // Strategies with a finer grain balance their stages by time already.
      const bool by_layer = strategy_->layout.grain == Layout::Grain::layer;
      for (StageLayers& split :
           all_splits(layers, given.pp)
               .value_or(by_layer ? tapered_splits(layers, given.pp) : std::vector<StageLayers>{}))
        shapes.push_back({1, std::move(split)});
    }
    if (const Knob* turns = open("virtual_stages")) {
      for (const Knob::Value& value : turns->refined | std::views::drop(1))
        shapes.push_back({std::stoll(value.text)});
    }
  }
  std::vector<OptimizerPlace> places{given.optimizer};
  if (const Knob* optimizer = open("optimizer")) {
    searches_optimizer_ = true;
    // Where the weights are in the only off-chip memory, the state has nowhere else to go.
    const Knob* weights = open("place.weights");
    const bool on_chip =
        weights != nullptr ? weights->fallbacks.front().text == "sram" : given.weights_in == sram;
    places.clear();
    for (const OptimizerPlace place :
         {OptimizerPlace::resident, OptimizerPlace::sharded, OptimizerPlace::off_chip}) {
      const bool differs = place != OptimizerPlace::off_chip || on_chip || job.system.tiers.size() > 1;
      if (differs && std::ranges::count(optimizer->fallbacks, dfsim::name_of(place), &Knob::Value::text) > 0)
        places.push_back(place);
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
void Choices::for_each_value(std::size_t setup, const Visit& visit) const {
  for (const Knob& knob : knobs_) {
    visit(knob, knob.searched[setup % knob.searched.size()]);
    setup /= knob.searched.size();
  }
}

Keys Choices::keys_of(std::size_t setup, const Staging& staging) const {
  Keys keys = keys_;
  for_each_value(setup, [&](const Knob& knob, const Knob::Value& value) {
    if (!value.text.empty()) keys.set("mapping." + knob.key, value.text, "search");
  });
  if (searches_optimizer_)
    keys.set("mapping.optimizer", std::string(dfsim::name_of(staging.optimizer)), "search");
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

std::string Choices::name_of(std::size_t setup, bool whole) const {
  std::string name;
  for_each_value(setup, [&](const Knob& knob, const Knob::Value& value) {
    if (knob.key == "schedule" || (whole && knob.key == "chunk")) return;
    name.append(value.text.empty() && knob.fallbacks.size() == 1 ? knob.fallbacks[0].text : value.text)
        .append(" ");
  });
  return name;
}

std::optional<Settings> Choices::settings_of(std::size_t setup, bool whole) const {
  Settings settings = settings_;
  bool is_settled = true;
  for_each_value(setup, [&](const Knob& knob, const Knob::Value& value) {
    if (whole && knob.key == "chunk") return;
    const bool falls_back = value.text.empty() && !knob.fallbacks.empty();
    (falls_back ? knob.fallbacks[0] : value).apply(settings);
    is_settled = is_settled && (!falls_back || knob.fallbacks.size() == 1);
  });
  return is_settled ? std::optional(settings) : std::nullopt;
}

}  // namespace dfsim
