#include "studies/search/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>

#include "arch/network.h"
#include "base/errors.h"
#include "base/text.h"
#include "mapping/strategies/uncompiled.h"
#include "scenarios/descent.h"
#include "studies/result_table.h"
#include "studies/search/search_plan.h"
#include "studies/search/search_variant.h"
#include "studies/workers.h"

namespace dfsim {
namespace {

/// A strategy has run faster than its `serial_layers` allows.
struct BeatenBound {
  std::string_view strategy;
};

/// The lower, the sooner a candidate is tried. The answer does not depend on it.
using Priority = std::pair<double, double>;

struct Branch {
  Variant* variant;
  const Strategy* strategy;
  Parallelism ways;
  LeastTime least;
  Priority priority;
  std::optional<Choices> choices;
  Keys descended;  ///< In place of choices, the one `mapping` section that a descent has found.
};

struct Candidate {
  Priority priority;
  std::size_t branch;
  std::uint32_t setup;
  std::uint32_t staging;
  LeastTime least;

  auto number() const { return std::tuple(branch, staging, setup); }
  bool operator>(const Candidate& other) const {
    return std::pair(priority, number()) > std::pair(other.priority, other.number());
  }
};

struct Finalist {
  std::pair<double, double> merit;  ///< The objective's score, and then the time.
  Candidate candidate;
  Json result;
};

/// Branch and bound: parallelisms are opened, and their candidates simulated, in order of priority. One is
/// passed over only if its bound shows that it breaks a limit, or cannot beat the last of the finalists.
class Search {
 public:
  Search(const Keys& keys, SearchPlan plan, const SearchOptions& options)
      : plan_(std::move(plan)),
        options_(options),
        places_(1 + options.runners_up.value_or(plan_.runners_up)) {
    add_variants(keys, {}, 0);
    const bool has_tokens = variants_.front().scenario().job.workload.model() != nullptr;
    objective_ = plan_.objective.value_or(Goal{has_tokens ? "tokens_per_s" : "time_s", has_tokens});
    for (Variant& variant : variants_) add_branches(variant);
    for (std::size_t branch = 0; branch < branches_.size(); ++branch)
      (branches_[branch].descended.empty() ? unopened_ : descended_).push_back(branch);
    std::ranges::stable_sort(unopened_, {}, [&](std::size_t branch) { return branches_[branch].priority; });
  }

  Json run() {
    constexpr std::size_t few = 8;
    constexpr std::size_t many = 128;
    simulate_descended();
    // Rounds do not depend on the number of workers, so neither does anything that is printed.
    for (std::size_t round = few; !unopened_.empty() || !queue_.empty();
         round = std::min(round + round / 2, many)) {
      const auto branch_leads = [&] {
        return !unopened_.empty() &&
               (queue_.empty() || branches_[unopened_.front()].priority < queue_.top().priority);
      };
      for (std::size_t opened = 0; opened < round && branch_leads(); unopened_.pop_front())
        opened += open(unopened_.front()) ? 1 : 0;
      // While better candidates may yet be found, a few suffice to raise the bar.
      std::vector<Candidate> batch = next_batch(branch_leads() ? 2 : std::min(round, few + tried_ / 4));
      complete_ = tried_ + batch.size() <= static_cast<std::size_t>(plan_.budget);
      if (!complete_) batch.resize(plan_.budget - tried_);
      simulate_all(batch);
      if (!complete_) break;
      tell_progress();
    }
    refine_best();
    return report();
  }

 private:
  void simulate_descended() {
    std::vector<Candidate> batch;
    for (const std::size_t branch : std::exchange(descended_, {})) batch.push_back({.branch = branch});
    // The budget and the counts are those of the combinations.
    const std::pair counts(tried_, simulated_);
    simulate_all(batch);
    std::tie(tried_, simulated_) = counts;
  }

  /// The job on all the chips that the search may use.
  Job widest_job(const Variant& variant) const {
    Job job = variant.scenario().job;
    if (const std::optional<Count> most = most_chips(variant))
      job.chips = std::min(*most, max_chips(job.system));
    return job;
  }
  std::optional<Count> most_chips(const Variant& variant) const {
    return variant.keys().has("chips") ? std::nullopt : plan_.most_chips();
  }

  /// Returns the chips that the descent uses.
  Count add_descent(Variant& variant, const DescentOptions& options) {
    const Job job = widest_job(variant);
    const Strategy& strategy = strategy_of(variant.scenario());
    if (job.chips == 0) return 0;
    const FoundMapping found = descend(job, strategy, variant.scenario().keys, options);
    if (found.fits)
      branches_.push_back(
          {&variant, &strategy, read_settings(found.keys, job.system), {}, {}, {}, found.keys});
    return found.chips;
  }

  /// A descent also changes the keys that would multiply the candidates too far: places, algorithms, cp and
  /// FSDP.
  void refine_best() {
    if (finalists_.empty()) return;
    const Candidate best = finalists_.front().candidate;
    const std::size_t next = branches_.size();
    add_descent(
        *branches_[best.branch].variant,
        {.effort = 2 * effort_of_a_run, .thorough = true, .start = changes_of(best).section("mapping")});
    if (branches_.size() > next) descended_.push_back(next);
    simulate_descended();
  }
  void tell_progress() const {
    if (!options_.progress) return;
    options_.progress(fmt::format("{} tried; at most {} and {} to go", with_commas(tried_),
                                  counted(std::ssize(queue_), "candidate"),
                                  counted(std::ssize(unopened_), "parallelism")));
  }

  /// The candidates of highest priority. Each one's bound is tightened as it reaches the front.
  std::vector<Candidate> next_batch(std::size_t size) {
    constexpr std::size_t mapped_for_each_tried = 10;
    const auto is_rough = [&](const Candidate& candidate) {
      return candidate.least.awaits_probe() || (candidate.least.next != LeastTime::Next::nothing &&
                                                mapped_ < mapped_for_each_tried * plan_.budget);
    };
    std::vector<Candidate> batch;
    while (batch.size() < size && !queue_.empty()) {
      Candidate next = queue_.top();
      queue_.pop();
      if (is_hopeless(branches_[next.branch], next.least)) continue;
      if (!is_rough(next)) {
        batch.push_back(next);
      } else if (tighten(next)) {
        queue_.push(next);
      }
    }
    return batch;
  }

  /// Raises the candidate's bound. Returns false if it turns out that it cannot run.
  bool tighten(Candidate& candidate) {
    const Branch& branch = branches_[candidate.branch];
    if (!candidate.least.awaits_probe() && ++mapped_ % 64 == 0) tell_progress();
    try {
      const Choices& choices = branch.choices.value();
      candidate.least = branch.variant->tighten(choices, candidate.setup,
                                                choices.stagings()[candidate.staging], candidate.least);
    } catch (const DoesNotFit&) {
      too_large_ = true;
      return false;
    } catch (const InputError& error) {
      note_error(error.what());
      return false;
    } catch (const RunError&) {
      // Its run will say what is wrong.
      candidate.least.next = LeastTime::Next::nothing;
    }
    candidate.priority = priority_of(branch, candidate.least);
    return true;
  }

  void note_error(const std::string& reason) {
    if (first_error_.empty()) first_error_ = reason;
  }

  void add_variants(const Keys& keys, const Keys& changes, std::size_t axis) {
    if (axis < plan_.over.size()) {
      for (const std::string& value : plan_.over[axis].values()) {
        Keys more = changes;
        plan_.over[axis].apply(value, more);
        add_variants(keys, more, axis + 1);
      }
      return;
    }
    Keys changed = keys;
    changed.merge(changes);
    // Each strategy may bring software of its own.
    const Scenario scenario = read_scenario(changed);
    if (changed.has("chips"))
      changed.set("chips", std::to_string(scenario.job.chips), changed.find("chips")->origin);
    for (const Strategy* strategy : strategies_to_search(scenario)) {
      if (uncompiled_strategy(scenario.job.workload) == nullptr)
        changed.set("mapping.strategy", std::string(strategy->name), "search");
      try {
        variants_.emplace_back(changed, changes);
      } catch (const InputError& error) {
        if (variants_.empty()) throw;
        note_error(error.what());
      }
    }
  }

  void add_branches(Variant& variant) {
    const Strategy& strategy = strategy_of(variant.scenario());
    try {
      const Count used = add_descent(variant, {.effort = variant.scenario().effort * effort_of_a_run});
      for (const Parallelism& ways :
           parallelisms_to_search(variant.scenario(), strategy, most_chips(variant), used)) {
        Branch branch{&variant, &strategy, ways, plan_.prunes ? variant.least_time(ways) : LeastTime{}};
        branch.priority = priority_of(branch, branch.least);
        branches_.push_back(std::move(branch));
      }
    } catch (const InputError& error) {
      note_error(error.what());
    }
  }

  /// Those that count for cost and power, which include the idle ones of a given number.
  Count chips_of(const Branch& branch) const {
    return most_chips(*branch.variant) ? branch.ways.chips() : branch.variant->scenario().job.chips;
  }

  Priority priority_of(const Branch& branch, LeastTime least) const {
    const std::string& key = objective_.key;
    const double chips = real(chips_of(branch));
    double time = branch.variant->total(least);
    if (key == "chips" || key == "cost_usd" || key == "area_m2" || key == "power_w") return {chips, time};
    if (key.ends_with("_per_s") || key == "energy_per_token_j")
      time /= real(branch.variant->scenario().job.workload.samples());
    return {key.starts_with("energy") ? time * chips : time, 0};
  }

  bool is_hopeless(const Branch& branch, LeastTime least) {
    if (!plan_.prunes) return false;
    const Variant& variant = *branch.variant;
    if (std::isinf(variant.total(least))) return too_large_ = true;
    const Count chips = chips_of(branch);
    for (const Limit& limit : plan_.limits) {
      const std::optional<double> best = variant.best_case(limit.goal, chips, least);
      if (best && !limit.allows(*best)) return over_limit_ = true;
    }
    if (finalists_.size() < places_) return false;
    const std::optional<double> best = variant.best_case(objective_, chips, least);
    return best &&
           std::pair(objective_.score(*best), variant.total(least) * (1 - 1e-9)) > finalists_.back().merit;
  }

  bool open(std::size_t index) {
    Branch& branch = branches_[index];
    if (is_hopeless(branch, branch.least)) return false;
    try {
      const Choices& choices = branch.choices.emplace(branch.variant->choices(*branch.strategy, branch.ways));
      for (std::uint32_t setup = 0; setup < choices.setups(); ++setup) {
        const std::vector<LeastTime> times = plan_.prunes
                                                 ? branch.variant->least_times(choices, setup, branch.least)
                                                 : std::vector<LeastTime>(choices.stagings().size());
        for (std::uint32_t staging = 0; staging < times.size(); ++staging) {
          if (!is_hopeless(branch, times[staging]))
            queue_.push({priority_of(branch, times[staging]), index, setup, staging, times[staging]});
        }
        candidates_ += times.size();
      }
      ++opened_;
    } catch (const InputError& error) {
      note_error(error.what());
    }
    return true;
  }

  /// What the search has chosen, beyond the scenario as it was given.
  Keys changes_of(const Candidate& candidate) const {
    const Branch& branch = branches_[candidate.branch];
    Keys changes = branch.variant->changes();
    changes.set("chips", std::to_string(chips_of(branch)), "search");
    changes.set("engine.choose", "first", "search");
    changes.merge(branch.descended);
    if (branch.choices)
      changes.merge(branch.choices->keys_of(candidate.setup, branch.choices->stagings()[candidate.staging]));
    return changes;
  }

  void simulate_all(const std::vector<Candidate>& batch) {
    const std::vector<std::string> lines =
        map_in_workers(batch.size(), options_.workers, [&](std::size_t index) {
          Keys keys = branches_[batch[index].branch].variant->keys();
          keys.merge(changes_of(batch[index]));
          return to_line(answer(keys));
        });
    tried_ += batch.size();
    for (std::size_t index = 0; index < batch.size(); ++index) {
      Json result = Json::parse(lines[index]);
      if (result["status"] == "ok") {
        judge(batch[index], std::move(result));
      } else if (result["status"] == "does_not_fit") {
        too_large_ = true;
      } else if (result["status"] == "invalid") {
        note_error(result["reason"]);
      } else if (failed_++ == 0) {
        first_failure_ = result["reason"];
      }
    }
  }

  double metric(const Json& result, const Goal& goal) const {
    if (const std::optional<double> found = metric_of(result, goal.key)) return *found;
    // These are absent where there is none of the thing.
    if (goal.key == "sections" || goal.key.starts_with("peak_memory_bytes.")) return 0;
    const bool needs_power = goal.key.starts_with("energy") || goal.key == "power_w";
    throw InputError(fmt::format(
        "search: the results of this scenario have no {}{}", goal.key,
        needs_power && !result.contains("power_w") ? "; the system needs system.power.idle" : ""));
  }

  void judge(const Candidate& candidate, Json result) {
    const Branch& branch = branches_[candidate.branch];
    const double time = result["time_s"];
    if (time < branch.variant->total(candidate.least) * (1 - 1e-9)) throw BeatenBound{branch.strategy->name};
    ++simulated_;
    branch.variant->learn_from(result);
    const std::pair merit(objective_.score(metric(result, objective_)), time);
    for (const Limit& limit : plan_.limits) {
      if (!limit.allows(metric(result, limit.goal))) {
        over_limit_ = true;
        return;
      }
    }
    finalists_.push_back({merit, candidate, std::move(result)});
    std::ranges::sort(finalists_, {}, [&](const Finalist& each) {
      // Of two spellings, that of a combination names more of its keys.
      return std::tuple(each.merit, !branches_[each.candidate.branch].descended.empty(),
                        each.candidate.number());
    });
    // Equal metrics within a parallelism are one mapping under two spellings.
    const auto are_twins = [&](const Finalist& a, const Finalist& b) {
      const auto identity = [&](const Finalist& each) {
        const Branch& own = branches_[each.candidate.branch];
        return std::tuple(each.merit, own.variant, own.ways.dp, own.ways.tp, own.ways.pp);
      };
      return identity(a) == identity(b);
    };
    finalists_.erase(std::unique(finalists_.begin(), finalists_.end(), are_twins), finalists_.end());
    if (finalists_.size() > places_) finalists_.pop_back();
  }

  Json refusal() const {
    if (!over_limit_ && failed_ > 0) throw RunError(first_failure_);
    if (!over_limit_ && !too_large_ && !first_error_.empty()) throw InputError(first_error_);
    const Variant& first = variants_.front();
    std::string reason = complete_ ? "No mapping" : "No mapping that search.budget left time for";
    const bool limits_results = std::ssize(plan_.limits) > Count{plan_.most_chips().has_value()};
    if (over_limit_ || branches_.empty() || limits_results) {
      std::vector<std::string> limits;
      for (const Limit& limit : plan_.limits)
        limits.push_back(fmt::format("{} of at {} {:g}", limit.goal.key,
                                     limit.goal.maximise ? "least" : "most", limit.worst));
      reason += fmt::format(" fits and has {}.", fmt::join(limits, " and "));
    } else if (const std::optional<Count> most = plan_.most_chips(); most && !first.keys().has("chips")) {
      reason += fmt::format(" fits on up to {}.", counted(*most, "chip"));
    } else {
      reason +=
          " fits. " + dfsim::run(first.scenario(), {.advise = options_.for_a_person}).refusal.value_or("");
    }
    return {{"status", "does_not_fit"}, {"reason", reason}};
  }

  Json result_of(const Finalist& finalist) const {
    Json result = finalist.result;
    for (const Entry& entry : changes_of(finalist.candidate))
      result["arguments"].push_back(fmt::format("{}={}", entry.key, entry.text));
    return result;
  }

  Json report() const {
    Json json = finalists_.empty() ? refusal() : result_of(finalists_.front());
    json["search"] = {
        {"objective", objective_.key},
        {"goal", objective_.direction()},
        {"complete", complete_},
        {"divisions",
         std::ranges::count_if(branches_, [](const Branch& each) { return each.descended.empty(); })},
        {"divisions_opened", opened_},
        {"candidates", candidates_},
        {"tried", tried_},
        {"simulated", simulated_}};
    for (const Limit& limit : plan_.limits)
      json["search"]["limits"][limit.goal.key][limit.goal.maximise ? "min" : "max"] = limit.worst;
    if (!finalists_.empty()) {
      for (const Entry& entry : branches_[finalists_.front().candidate.branch].variant->changes())
        json["search"]["chosen"][entry.key] = cell_of_value(entry.text);
    }
    if (!complete_)
      json["notes"].push_back(
          fmt::format("the search stopped at search.budget, {} candidates; a better mapping may exist",
                      with_commas(plan_.budget)));
    if (failed_ > 0)
      json["notes"].push_back(
          fmt::format("{} failed, the first with: {}", counted(failed_, "candidate"), first_failure_));
    json["runners_up"] = Json::array();
    for (std::size_t place = 1; place < finalists_.size(); ++place)
      json["runners_up"].push_back(result_of(finalists_[place]));
    return json;
  }

  SearchPlan plan_;
  SearchOptions options_;
  std::size_t places_;
  Goal objective_;
  std::deque<Variant> variants_;
  std::deque<Branch> branches_;
  std::deque<std::size_t> unopened_;
  std::deque<std::size_t> descended_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue_;
  std::vector<Finalist> finalists_;

  std::size_t opened_ = 0;
  std::size_t candidates_ = 0;
  std::size_t mapped_ = 0;
  std::size_t tried_ = 0;
  std::size_t simulated_ = 0;
  Count failed_ = 0;
  bool complete_ = true;
  bool too_large_ = false;
  bool over_limit_ = false;
  std::string first_error_;
  std::string first_failure_;
};

Json search_by(const Keys& scenario, SearchPlan plan, const SearchOptions& options) {
  try {
    return Search(scenario, plan, options).run();
  } catch (const BeatenBound& beaten) {
    plan.prunes = false;
    Json json = Search(scenario, plan, options).run();
    json["notes"].push_back(
        fmt::format("a run of strategy {} beat its bound, so nothing was pruned", beaten.strategy));
    return json;
  }
}

/// How near a mapping can come to the one limit on results that none meets.
std::string nearest_miss(const Keys& scenario, SearchPlan plan, SearchOptions options) {
  const auto is_on_results = [](const Limit& limit) { return limit.goal.key != "chips"; };
  if (std::ranges::count_if(plan.limits, is_on_results) != 1) return "";
  const auto missed = std::ranges::find_if(plan.limits, is_on_results);
  plan.objective = missed->goal;
  plan.limits.erase(missed);
  options.runners_up = 0;
  const Json best = search_by(scenario, plan, options);
  if (best["status"] != "ok") return " Without that limit: " + best["reason"].get<std::string>();
  return fmt::format(" The nearest has {:.4g}.", metric_of(best, plan.objective->key).value_or(0));
}

}  // namespace

Json search(const Keys& keys, const SearchOptions& options) {
  const SearchPlan plan = read_search(keys);
  Keys scenario = keys;
  scenario.erase("search");
  Json found = search_by(scenario, plan, options);
  if (found["status"] != "ok" && options.for_a_person && found["search"]["complete"] == true)
    found["reason"] = found["reason"].get<std::string>() + nearest_miss(scenario, plan, options);
  return found;
}

Json answer(const Keys& keys) {
  try {
    if (keys.children("search").empty()) return to_json(run(read_scenario(keys), {.advise = false}));
    return search(keys, {.runners_up = 0});
  } catch (const InputError& error) {
    return {{"status", "invalid"}, {"reason", error.what()}};
  } catch (const std::exception& error) {
    return {{"status", "failed"}, {"reason", error.what()}};
  }
}

}  // namespace dfsim
