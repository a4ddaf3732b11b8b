#include "mapping/choice/choose.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "arch/network.h"
#include "base/errors.h"
#include "base/text.h"

#include "mapping/strategies/uncompiled.h"

namespace dfsim {
namespace {

void reject_unused(const Keys& keys, const std::vector<Knob>& knobs, const Job& job,
                   const Strategy& strategy) {
  constexpr auto always = name_list("strategy", "dp", "tp", "pp", "pe_budget", "file", "disable_passes");
  for (const Entry& entry : keys) {
    const std::string key = entry.key.substr(entry.key.find('.') + 1);
    // A file decides about a graph's operators, and a collective among chips uses no PEs.
    const auto* call = job.workload.as<CollectiveCall>();
    const bool is_void = (key == "file" && uncompiled_strategy(job.workload) != nullptr) ||
                         (key == "pe_budget" && call != nullptr && call->among == Among::chips);
    const bool is_used =
        std::ranges::count(always, key) > 0 || std::ranges::count(knobs, key, &Knob::key) > 0;
    if (entry.unset || (is_used && !is_void)) continue;
    if ((key == "ep" || key == "cp" || key == "fsdp") && entry.text == "1") continue;
    if (key == "ep" && job.workload.experts() == 0)
      entry.reject("the workload has no experts; remove this key");
    entry.reject(fmt::format("strategy {} does not use this key for a {} workload; remove it", strategy.name,
                             job.workload.name()));
  }
}

void check_disabled(const Keys& keys, const Strategy& strategy) {
  if (!keys.has("mapping.disable_passes")) return;
  std::vector<std::string_view> valid = strategy.optimisations;
  std::vector<std::string_view> needed;
  for (const Pass& pass : strategy.passes) (pass.optional ? valid : needed).push_back(pass.name);
  Reader in(keys, mapping_schema());
  for (const std::string& name : in.list("disable_passes")) {
    if (std::ranges::count(valid, lower_case(name)) > 0) continue;
    in.entry("disable_passes")
        .reject(fmt::format(
            "strategy {} {} '{}'. {}", strategy.name,
            std::ranges::count(needed, lower_case(name)) > 0 ? "cannot do without" : "has no pass", name,
            valid.empty() ? "None of its passes is optional" : choices_for(name, valid)));
  }
}

/// More chips than the model has columns would only repeat each other's work.
Count widest_group(const Job& job) {
  return job.workload.model() != nullptr ? job.workload.model()->hidden : job.chips;
}

[[noreturn]] void reject_parallelism(const Job& job, const Strategy& strategy, const Keys& keys,
                                     const Settings& given) {
  const auto reject = [&](const char* key, const std::string& problem) {
    if (const Entry* entry = keys.find(key)) entry->reject(problem);
  };
  if (given.tp > 1 && !strategy.tensor_parallel)
    reject("mapping.tp", fmt::format("strategy {} has no tensor parallelism", strategy.name));
  if (given.tp > widest_group(job))
    reject("mapping.tp", fmt::format("more chips than model.hidden, which is {}", widest_group(job)));
  if (given.pp > 1 && !strategy.pipeline_parallel)
    reject("mapping.pp", fmt::format("strategy {} has no pipeline", strategy.name));
  if (job.chips % given.cp != 0) reject("mapping.cp", "it must divide the " + counted(job.chips, "chip"));
  if (given.dp > job.workload.samples())
    reject("mapping.dp",
           fmt::format("more replicas than the batch of {} has sequences", job.workload.samples()));
  Keys others = keys;
  others.erase("mapping.ep");
  if (given.ep > 1 && !parallelisms(job, strategy, others).empty())
    reject("mapping.ep", fmt::format("it must divide dp x tp, and no division of the {} allows that",
                                     counted(job.chips, "chip")));
  for (const char* key : {"mapping.fsdp", "mapping.tp_hidden"}) {
    others = keys;
    others.erase(key);
    if (keys.has(key) && keys.find(key)->text != "1" && !parallelisms(job, strategy, others).empty())
      reject(key,
             fmt::format("it must divide {}, and no division of the {} allows that",
                         key == std::string_view("mapping.fsdp") ? "dp" : "tp", counted(job.chips, "chip")));
  }
  const std::string problem =
      fmt::format("dp x {}tp x pp must be the {}, with dp at most the batch of {}{}{}",
                  given.cp > 1 ? "cp x " : "", counted(job.chips, "chip"), job.workload.samples(),
                  strategy.tensor_parallel ? "" : ", tp 1", strategy.pipeline_parallel ? "" : ", pp 1");
  for (const char* key : {"mapping.dp", "mapping.tp", "mapping.pp", "mapping.layers_per_stage"})
    reject(key, problem);
  throw InputError(fmt::format("chips = {}: under strategy {}, {}", job.chips, strategy.name, problem));
}

void check_batch(const Workload& workload, const Settings& settings) {
  if (settings.dp * settings.replicas > workload.samples()) {
    throw KeyError("mapping.replicas", std::to_string(settings.replicas),
                   fmt::format("with dp {}, there are more replicas than the batch of {} has sequences",
                               settings.dp, workload.samples()));
  }
  if (const Count batch = ceil_div(workload.samples(), settings.dp * settings.replicas);
      settings.micro_batch_size > batch) {
    throw KeyError("mapping.micro_batch", std::to_string(settings.micro_batch_size),
                   "a replica has only " + counted(batch, "sequence"));
  }
}

/// Tries the fallbacks of the knobs that the user left open, for one parallelism.
class KnobSearch {
 public:
  KnobSearch(const Job& job, const Strategy& strategy, const Keys& given, Settings settings,
             std::vector<Knob> knobs)
      : job_(job),
        strategy_(strategy),
        given_(given),
        settings_(std::move(settings)),
        knobs_(std::move(knobs)) {
    std::erase_if(
        knobs_, [&](const Knob& knob) { return knob.fallbacks.empty() || given.has("mapping." + knob.key); });
  }

  /// Each knob in turn takes its most preferred value that fits while the later ones are at their leanest.
  std::optional<Choice> run() {
    std::vector<std::size_t> picks(knobs_.size());
    attempts_ = 0;
    std::optional<Mapping> best = attempt(picks);
    if (!best) best = attempt(picks = leanest());
    if (!best) return std::nullopt;
    for (std::size_t& pick : picks) {
      for (std::size_t too_large = 0; too_large < pick;) {
        const std::size_t fitting = std::exchange(pick, (too_large + pick) / 2);
        if (std::optional<Mapping> better = attempt(picks)) {
          best = std::move(better);
        } else {
          too_large = std::exchange(pick, fitting) + 1;
        }
      }
    }
    return Choice{keys_of(picks), std::move(*best), attempts_};
  }

  /// Throws the reason why nothing fits.
  Choice explain() const { return {keys_of(leanest()), map(leanest(), true)}; }

 private:
  std::vector<std::size_t> leanest() const {
    std::vector<std::size_t> picks(knobs_.size());
    std::ranges::transform(knobs_, picks.begin(), [](const Knob& knob) { return knob.fallbacks.size() - 1; });
    return picks;
  }

  Keys keys_of(const std::vector<std::size_t>& picks) const {
    Keys keys;
    keys.set("mapping.strategy", std::string(strategy_.name));
    keys.set("mapping.dp", std::to_string(settings_.dp));
    keys.set("mapping.tp", std::to_string(settings_.tp));
    keys.set("mapping.pp", std::to_string(settings_.pp));
    keys.apply(given_);
    for (std::size_t knob = 0; knob < knobs_.size(); ++knob)
      keys.set("mapping." + knobs_[knob].key, knobs_[knob].fallbacks[picks[knob]].text);
    return keys;
  }

  Mapping map(const std::vector<std::size_t>& picks, bool explains) const {
    Settings settings = settings_;
    for (std::size_t knob = 0; knob < knobs_.size(); ++knob)
      knobs_[knob].fallbacks[picks[knob]].apply(settings);
    check_batch(job_.workload, settings);
    Mapping mapping = decide(job_, strategy_, settings, {}, explains);
    if (const auto* step = job_.workload.as<Transformer>(); job_.workload.generates() && step->speculation) {
      // A round of speculation has more operators than the prefill, and must fit too.
      const Job round{job_.system, job_.chips, job_.workload.with(step->decode_batch(step->batch.longest()))};
      decide(round, strategy_, settings, decisions_for_decoding(mapping), explains);
    }
    return mapping;
  }

  std::optional<Mapping> attempt(const std::vector<std::size_t>& picks) {
    ++attempts_;
    try {
      return map(picks, false);
    } catch (const DoesNotFit&) {
      return std::nullopt;
    }
  }

  const Job& job_;
  const Strategy& strategy_;
  const Keys& given_;
  Settings settings_;
  std::vector<Knob> knobs_;
  Count attempts_ = 0;
};

std::vector<const Strategy*> strategies_in(const Entry& list, const System& system) {
  if (same_name(list.text, "all"))
    return strategies() | std::views::transform([](const Strategy& each) { return &each; }) |
           std::ranges::to<std::vector>();
  std::vector<const Strategy*> all;
  for (const std::string& name : list.values()) {
    Keys named;
    named.set("mapping.strategy", name, list.origin + ", in " + list.key);
    all.push_back(&find_strategy(named, system));
  }
  return all;
}

}  // namespace

const Strategy& find_strategy(const Keys& keys, const System& system) {
  const Entry* given = keys.find("mapping.strategy");
  if (given == nullptr) given = keys.find("system.compiler.strategy");
  const std::string name = given == nullptr ? system.compiler.strategy : given->text;
  std::vector<std::string_view> valid;
  for (const Strategy& strategy : strategies()) {
    if (same_name(strategy.name, name)) return strategy;
    valid.push_back(strategy.name);
  }
  const Entry entry = given == nullptr ? Entry{.key = "system.compiler.strategy", .text = name} : *given;
  entry.reject("unknown strategy. " + choices_for(name, valid));
}

std::vector<const Strategy*> open_strategies(const Keys& keys, const System& system) {
  std::vector<const Strategy*> all{&find_strategy(keys, system)};
  const Entry* listed = keys.find("system.compiler.searched");
  if (listed == nullptr || keys.has("mapping.strategy")) return all;
  for (const Strategy* strategy : strategies_in(*listed, system)) {
    if (!std::ranges::contains(all, strategy)) all.push_back(strategy);
  }
  return all;
}

std::vector<const Strategy*> default_strategies(const Keys& keys, const Job& job) {
  if (const Strategy* own = uncompiled_strategy(job.workload)) return {own};
  const Strategy* usual = &find_strategy(keys, job.system);
  const Entry* listed = keys.find("system.compiler.inference");
  if (listed == nullptr || keys.has("mapping.strategy") || job.workload.model() == nullptr ||
      job.workload.trains())
    return {usual};
  // A design that names another strategy than its base has left the base's list behind.
  const std::vector<const Strategy*> all = strategies_in(*listed, job.system);
  return std::ranges::contains(all, usual) ? all : std::vector{usual};
}

Decisions decisions_for_decoding(const Mapping& prefill) {
  const auto* step = prefill.workload().as<Transformer>();
  // A round of speculation has other operators than the prefill.
  return step != nullptr && step->speculation ? Decisions{.whole_modules = prefill.decisions.whole_modules}
                                              : prefill.decisions;
}

std::vector<Parallelism> parallelisms(const Job& job, const Strategy& strategy, const Keys& keys) {
  const Settings given = read_settings(keys, job.system, &strategy);
  const bool has_pp = keys.has("mapping.pp") || !given.layers_per_stage.empty();
  if (const Count experts = job.workload.experts(); experts > 0 && given.ep > experts)
    keys.find("mapping.ep")->reject("a layer has only " + counted(experts, "expert"));
  const double deepest = strategy.pipeline_parallel ? mapping_schema().find("pp")->type.most : 1;
  std::vector<Parallelism> all;
  for (const Count tp : divisors(job.chips)) {
    for (const Count pp : divisors(job.chips / tp)) {
      const Count dp = job.chips / tp / pp / given.cp;
      const Parallelism ways{dp, tp, pp, given.ep, given.cp};
      const bool agrees = (!keys.has("mapping.dp") || dp == given.dp) &&
                          (!keys.has("mapping.tp") || tp == given.tp) && (!has_pp || pp == given.pp);
      const bool possible = tp <= (strategy.tensor_parallel ? widest_group(job) : 1) && real(pp) <= deepest &&
                            dp <= job.workload.samples() && ways.data_ways() * tp % given.ep == 0 &&
                            dp % given.fsdp == 0 && tp % given.tp_hidden == 0;
      if (ways.chips() == job.chips && agrees && possible) all.push_back(ways);
    }
  }
  if (all.empty()) reject_parallelism(job, strategy, keys, given);

  // A tp group talks twice a layer, so it stays inside a node. Inference gains latency from it; training
  // prefers replicas, and takes on tp and pp only as memory demands.
  const Count node =
      job.system.network.empty() || job.system.network[0].size == 0 ? 8 : job.system.network[0].size;
  const Model* model = job.workload.model();
  const Count widest = std::min(node, model != nullptr ? model->heads : node);
  const auto rank = [&](const Parallelism& ways) {
    const Count tp = strategy.prefers_stages ? ways.tp : -ways.tp;
    const bool too_shallow = ways.pp < strategy.fewest_stages(job.workload);
    const bool too_deep = model == nullptr
                              ? ways.pp > 1
                              : strategy.layout.grain == Layout::Grain::layer && ways.pp > model->layers;
    // Whoever divides the experts wants the rest of the model replicated.
    const Count first = (job.workload.trains() || given.ep > 1) && !strategy.prefers_stages ? -ways.dp : tp;
    return std::tuple(too_deep, too_shallow, ways.tp > widest ? ways.tp : 0, first, -ways.dp, tp);
  };
  std::ranges::sort(all, {}, rank);
  return all;
}

Choice choose_mapping(const Job& job, const Strategy& strategy, const Keys& keys, bool explains) {
  const Network network(job.system, job.chips);
  const Keys given = keys.section("mapping");
  check_disabled(given, strategy);
  std::optional<KnobSearch> closest;
  std::optional<KeyError> conflict;
  Count refused_at = 0;
  const Count fewest_stages = strategy.fewest_stages(job.workload);
  Settings settings = read_settings(given, job.system, &strategy);
  for (const Parallelism& ways : parallelisms(job, strategy, given)) {
    static_cast<Parallelism&>(settings) = ways;
    std::vector<Knob> knobs = strategy.knobs(job, settings);
    reject_unused(given, knobs, job, strategy);
    if (ways.pp < fewest_stages && !given.has("mapping.pp")) {
      refused_at = std::max<Count>(refused_at, 1);
      continue;
    }
    try {
      KnobSearch search(job, strategy, given, settings, std::move(knobs));
      if (std::optional<Choice> choice = search.run()) return std::move(*choice);
      // The parallelism that spreads a replica widest comes closest to fitting.
      if (!closest || ways.tp * ways.pp > refused_at) closest.emplace(std::move(search));
      refused_at = std::max(refused_at, ways.tp * ways.pp);
    } catch (const KeyError& error) {
      // Another parallelism may suit the key: fewer replicas leave room for a given micro-batch.
      if (!conflict) conflict = error;
    } catch (const InputError&) {
      if (refused_at == 0) throw;
    }
  }
  if (conflict && refused_at == 0) {
    if (const Entry* entry = given.find(conflict->key)) entry->reject(conflict->problem);
    throw InputError(fmt::format("chips = {} leads to {}", job.chips, conflict->what()));
  }
  if (!closest) {
    throw DoesNotFit(fmt::format("under strategy {}, this {} workload needs {} chips a replica.",
                                 strategy.name, job.workload.name(), fewest_stages));
  }
  if (!explains) throw DoesNotFit("");
  return closest->explain();
}

}  // namespace dfsim
