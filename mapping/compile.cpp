#include "mapping/compile.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "arch/network.h"
#include "base/errors.h"
#include "base/text.h"
#include "mapping/check.h"
#include "mapping/choice/knobs.h"
#include "mapping/program/separate_copies.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim {
namespace {

void run_passes(Plan& plan, const std::vector<Pass>& passes) {
  for (const Pass& pass : passes) {
    const auto is_named = [&](const std::string& name) { return same_name(name, pass.name); };
    if (std::ranges::any_of(plan.settings.disabled_passes, is_named)) continue;
    try {
      pass.run(plan);
      check(plan);
    } catch (const RunError& error) {
      throw RunError(fmt::format("pass '{}': {}", pass.name, error.what()));
    }
  }
}

void reject_unused(const Keys& keys, const std::vector<Knob>& knobs, const Job& job,
                   const Strategy& strategy) {
  constexpr auto always = name_list("strategy", "dp", "tp", "pp", "pe_budget", "file", "disable_passes");
  for (const Entry& entry : keys) {
    const std::string key = entry.key.substr(entry.key.find('.') + 1);
    // A file decides about a graph's operators, and a collective uses no PEs.
    const bool is_void = (key == "file" && uncompiled_strategy(job.workload) != nullptr) ||
                         (key == "pe_budget" && job.workload.kind == WorkloadKind::collective);
    const bool is_used =
        std::ranges::count(always, key) > 0 || std::ranges::count(knobs, key, &Knob::key) > 0;
    if (entry.unset || (is_used && !is_void)) continue;
    if (key == "ep" && entry.text == "1") continue;
    if (key == "ep" && !job.workload.model.experts)
      entry.reject("the workload has no experts; remove this key");
    entry.reject(fmt::format("strategy {} does not use this key for a {} workload; remove it", strategy.name,
                             name_of(job.workload.kind)));
  }
}

void check_disabled(const Keys& keys, const Strategy& strategy) {
  if (!keys.has("mapping.disable_passes")) return;
  std::vector<std::string_view> valid;
  std::vector<std::string_view> needed;
  for (const auto* passes : {&strategy.deciding, &strategy.lowering}) {
    for (const Pass& pass : *passes) (pass.optional ? valid : needed).push_back(pass.name);
  }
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
  return job.workload.has_model() ? job.workload.model.hidden : job.chips;
}

bool needs_chip_for_ends(const Job& job, const Strategy& strategy) {
  return strategy.layout.ends_apart && job.workload.has_model() && job.workload.trains();
}

[[noreturn]] void reject_division(const Job& job, const Strategy& strategy, const Keys& keys,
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
  if (given.dp > job.workload.batch)
    reject("mapping.dp", fmt::format("more replicas than the batch of {} has sequences", job.workload.batch));
  Keys others = keys;
  others.erase("mapping.ep");
  if (given.ep > 1 && !divisions(job, strategy, others).empty())
    reject("mapping.ep", fmt::format("it must divide dp x tp, and no division of the {} allows that",
                                     counted(job.chips, "chip")));
  const std::string problem =
      fmt::format("dp x tp x pp must be the {}, with dp at most the batch of {}{}{}",
                  counted(job.chips, "chip"), job.workload.batch, strategy.tensor_parallel ? "" : ", tp 1",
                  strategy.pipeline_parallel ? "" : ", pp 1");
  for (const char* key : {"mapping.dp", "mapping.tp", "mapping.pp", "mapping.layers_per_stage"})
    reject(key, problem);
  throw InputError(fmt::format("chips = {}: under strategy {}, {}", job.chips, strategy.name, problem));
}

/// Tries values for the knobs that the user left open, for one division of the chips.
class KnobSearch {
 public:
  KnobSearch(const Job& job, const Strategy& strategy, Keys keys, std::vector<Knob> knobs)
      : job_(job), strategy_(strategy), keys_(std::move(keys)), knobs_(std::move(knobs)) {
    std::erase_if(knobs_,
                  [&](const Knob& knob) { return knob.values.empty() || keys_.has("mapping." + knob.key); });
  }

  /// Each knob in turn takes its most preferred value that fits while the later ones are at their thriftiest.
  std::optional<Choice> run() const {
    if (std::optional<Choice> preferred = attempt(std::vector<std::size_t>(knobs_.size()))) return preferred;
    std::vector<std::size_t> picks = thriftiest();
    std::optional<Choice> best = attempt(picks);
    if (!best) return best;
    for (std::size_t& pick : picks) {
      for (std::size_t too_large = 0; too_large < pick;) {
        const std::size_t fitting = std::exchange(pick, (too_large + pick) / 2);
        if (std::optional<Choice> better = attempt(picks)) {
          best = std::move(better);
        } else {
          too_large = std::exchange(pick, fitting) + 1;
        }
      }
    }
    return best;
  }

  /// Throws the reason why nothing fits.
  Choice explain() const { return choose(thriftiest(), true); }

 private:
  std::vector<std::size_t> thriftiest() const {
    std::vector<std::size_t> picks(knobs_.size());
    std::ranges::transform(knobs_, picks.begin(), [](const Knob& knob) { return knob.values.size() - 1; });
    return picks;
  }

  Choice choose(const std::vector<std::size_t>& picks, bool explains) const {
    Keys keys = keys_;
    for (std::size_t knob = 0; knob < knobs_.size(); ++knob)
      keys.set("mapping." + knobs_[knob].key, knobs_[knob].values[picks[knob]]);
    Plan plan = decide(job_, strategy_, read_settings(keys, job_.system), {}, explains);
    const Workload& workload = job_.workload;
    if (workload.speculation && workload.kind == WorkloadKind::generate) {
      // A round has more operators than the prefill.
      const Job round{job_.system, job_.chips, workload.decode_step(workload.seq_len)};
      decide(round, strategy_, plan.settings, {.whole_modules = plan.decisions.whole_modules}, explains);
    }
    return {std::move(keys), std::move(plan)};
  }

  std::optional<Choice> attempt(const std::vector<std::size_t>& picks) const {
    try {
      return choose(picks, false);
    } catch (const DoesNotFit&) {
      return std::nullopt;
    }
  }

  const Job& job_;
  const Strategy& strategy_;
  Keys keys_;
  std::vector<Knob> knobs_;
};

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
  const auto add = [&](const Strategy& strategy) {
    if (std::ranges::count(all, &strategy) == 0) all.push_back(&strategy);
  };
  if (same_name(listed->text, "all")) {
    std::ranges::for_each(strategies(), add);
    return all;
  }
  for (const std::string& name : listed->values()) {
    Keys named;
    named.set("mapping.strategy", name, listed->origin + ", in system.compiler.searched");
    add(find_strategy(named, system));
  }
  return all;
}

std::vector<Settings> divisions(const Job& job, const Strategy& strategy, const Keys& keys) {
  Settings given = read_settings(keys, job.system);
  const bool has_pp = keys.has("mapping.pp") || !given.layers_per_stage.empty();
  if (!keys.has("mapping.pp") && has_pp)
    given.pp = ceil_div(std::ssize(given.layers_per_stage), given.virtual_stages);
  if (const Count experts = job.workload.model.experts.count; experts > 0 && given.ep > experts)
    keys.find("mapping.ep")->reject("a layer has only " + counted(experts, "expert"));
  const double deepest = strategy.pipeline_parallel ? mapping_schema().find("pp")->type.most : 1;
  std::vector<Settings> all;
  for (const Count tp : divisors(job.chips)) {
    for (const Count pp : divisors(job.chips / tp)) {
      Settings settings = given;
      settings.tp = tp;
      settings.pp = pp;
      settings.dp = job.chips / tp / pp;
      const bool agrees = (!keys.has("mapping.dp") || settings.dp == given.dp) &&
                          (!keys.has("mapping.tp") || tp == given.tp) && (!has_pp || pp == given.pp);
      const bool possible = tp <= (strategy.tensor_parallel ? widest_group(job) : 1) && real(pp) <= deepest &&
                            settings.dp <= job.workload.batch && settings.dp * tp % given.ep == 0;
      if (agrees && possible) all.push_back(std::move(settings));
    }
  }
  if (all.empty()) reject_division(job, strategy, keys, given);

  // A tp group talks twice a layer, so it stays inside a node. Inference gains latency from it; training
  // prefers replicas, and takes on tp and pp only as memory demands.
  const Count node =
      job.system.network.empty() || job.system.network[0].size == 0 ? 8 : job.system.network[0].size;
  const Count widest = std::min(node, job.workload.has_model() ? job.workload.model.heads : node);
  const auto rank = [&](const Settings& settings) {
    const Count tp = strategy.prefers_stages ? settings.tp : -settings.tp;
    const bool lone = needs_chip_for_ends(job, strategy) && settings.pp == 1;
    const bool too_deep = !job.workload.has_model() ? settings.pp > 1
                                                    : strategy.layout.grain == Layout::Grain::layer &&
                                                          settings.pp > job.workload.model.layers;
    // Whoever divides the experts wants the rest of the model replicated.
    const Count first =
        (job.workload.trains() || given.ep > 1) && !strategy.prefers_stages ? -settings.dp : tp;
    return std::tuple(too_deep, lone, settings.tp > widest ? settings.tp : 0, first, -settings.dp, tp);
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
  for (const Settings& division : divisions(job, strategy, given)) {
    std::vector<Knob> knobs = strategy.knobs(job, division);
    reject_unused(given, knobs, job, strategy);
    if (needs_chip_for_ends(job, strategy) && division.pp == 1 && !given.has("mapping.pp")) {
      refused_at = std::max<Count>(refused_at, 1);
      continue;
    }
    Keys divided;
    divided.set("mapping.strategy", std::string(strategy.name));
    divided.set("mapping.dp", std::to_string(division.dp));
    divided.set("mapping.tp", std::to_string(division.tp));
    divided.set("mapping.pp", std::to_string(division.pp));
    divided.apply(given);
    try {
      KnobSearch search(job, strategy, std::move(divided), std::move(knobs));
      if (std::optional<Choice> choice = search.run()) return std::move(*choice);
      // The division that spreads a replica widest comes closest to fitting.
      if (!closest || division.tp * division.pp > refused_at) closest.emplace(std::move(search));
      refused_at = std::max(refused_at, division.tp * division.pp);
    } catch (const KeyError& error) {
      // Another division may suit the key: fewer replicas leave room for a given micro-batch.
      if (!conflict) conflict = error;
    } catch (const InputError&) {
      if (refused_at == 0) throw;
    }
  }
  if (conflict && refused_at == 0) {
    if (const Entry* entry = given.find(conflict->key)) entry->reject(conflict->problem);
    throw InputError(fmt::format("chips = {} leads to {}", job.chips, conflict->what()));
  }
  if (!closest)
    throw DoesNotFit(
        "the embedding and the head take a chip of their own, so training needs 2 chips a replica.");
  if (!explains) throw DoesNotFit("");
  return closest->explain();
}

Plan decide(const Job& job, const Strategy& strategy, const Settings& settings, Decisions decisions,
            bool explains) {
  Plan plan{.job = &job,
            .settings = settings,
            .layout = strategy.layout,
            .decisions = std::move(decisions),
            .explains = explains};
  plan.layout.ends_apart = plan.layout.ends_apart && job.workload.has_model();
  run_passes(plan, strategy.deciding);
  plan.explains = true;
  return plan;
}

void lower(Plan& plan, const Strategy& strategy) {
  run_passes(plan, strategy.lowering);
  if (plan.program.main == none) throw RunError(fmt::format("strategy {} made no program", strategy.name));
  separate_copies(plan.program);
}

}  // namespace dfsim
