#include "scenarios/descent.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "arch/network.h"
#include "base/errors.h"
#include "mapping/choice/advice.h"
#include "mapping/choice/parallelism_space.h"
#include "scenarios/trial_mappings.h"

namespace dfsim {
namespace {

using Fit = TrialMappings::Verdict::Fit;

/// A step has to gain this much, so that the plainer of two equal mappings stays.
constexpr double least_gain = 0.01;

/// Until it has spent this share of its effort, a descent also tries what seldom gains.
constexpr double cheap_share = 0.1;

/// A number, or the side of a square.
std::optional<Count> size_in(std::string_view text) {
  Count size = 0;
  return std::from_chars(text.begin(), text.end(), size).ec == std::errc() ? std::optional(size)
                                                                           : std::nullopt;
}

/// The values of a knob that a descent tries. Those that are sizes are in rising order.
std::vector<std::string> ladder_of(const Knob& knob, bool thorough) {
  std::vector<std::string> texts;
  if (knob.key == "algorithm" && !thorough) return texts;
  for (const Knob::Values* values : {&knob.fallbacks, &knob.searched, &knob.refined}) {
    for (const Knob::Value& value : *values) {
      if (!value.text.empty() && !std::ranges::contains(texts, value.text)) texts.push_back(value.text);
    }
  }
  std::ranges::stable_sort(texts, {}, size_in);
  return texts;
}

/// The descent under one strategy.
class Descent {
 public:
  Descent(const Job& job, const Strategy& strategy, const Keys& given, const DescentOptions& options)
      : job_(job),
        given_(given),
        options_(options),
        space_(job, strategy, given, options.thorough),
        trials_(job, given, options.effort),
        strategy_(&strategy) {}

  void run() {
    begin();
    if (!best_) return;
    if (options_.must_time) time_best();
    begun_.insert(best_.value());
    improve();
    // While that has cost little, the other guesses get a descent of their own.
    for (const TrialMapping& guess : guesses_) {
      if (!is_cheap()) break;
      const std::pair kept(best_, time_);
      if (!begun_.insert(guess).second) continue;
      best_ = guess;
      time_.reset();
      improve();
      if (time() >= kept.second.value_or(INFINITY) * (1 - least_gain)) std::tie(best_, time_) = kept;
    }
  }

  double time() const { return time_.value_or(INFINITY); }
  std::optional<FoundMapping> found() const {
    const std::optional<TrialMapping>& trial = best_ ? best_ : closest_;
    return trial.transform([&](const TrialMapping& each) {
      return FoundMapping{each.chips(), trials_.keys_of(each), best_.has_value(), time()};
    });
  }

 private:
  TrialMapping trial_of(const Division& ways) const {
    return {strategy_, ways.dp, ways.tp, ways.pp, ways.cp, ways.fsdp};
  }
  static Division division_of(const TrialMapping& trial) {
    return {trial.dp, trial.tp, trial.pp, trial.cp, trial.fsdp};
  }

  bool is_cheap() const { return trials_.effort_left() > (1 - cheap_share) * options_.effort; }

  void improve() {
    for (bool is_first = true; trials_.effort_left() > 0; is_first = false) {
      // The knobs may gain as much as the parallelism, so effort is set aside for them.
      reserve_ = trials_.effort_left() / 2;
      const bool moved = move_parallelism();
      const bool was_cut_short = trials_.effort_left() <= std::exchange(reserve_, 0);
      if (!moved && !is_first) return;
      if (!turn_knobs() && !was_cut_short) return;
    }
  }

  bool fits(const TrialMapping& trial) {
    const Fit fit = trials_.map(trial).fit;
    if (fit == Fit::too_large && (!closest_ || trial.tp * trial.pp > closest_->tp * closest_->pp))
      closest_ = trial;
    return fit == Fit::fits;
  }

  /// A scenario with nothing to compare is never simulated here.
  void time_best() {
    if (!time_) time_ = trials_.time_of(best_.value(), INFINITY);
  }

  bool offer(const TrialMapping& trial) {
    if (!best_) {
      if (fits(trial)) best_ = trial;
      return best_.has_value();
    }
    if (trial == *best_ || trials_.effort_left() <= reserve_) return false;
    time_best();
    const double to_beat = time() * (1 - least_gain);
    const double taken = trials_.time_of(trial, to_beat);
    if (!(taken < to_beat)) return false;
    best_ = trial;
    time_ = taken;
    return true;
  }

  /// With what a parallelism of the descent's own choice needs to show its worth: a sharded optimiser and
  /// divided experts for replicas, and enough chunks to fill a pipeline.
  TrialMapping prepared(TrialMapping trial) {
    if (trial.pp == 1 && (trial.dp == 1 || !job_.workload.trains())) return trial;
    for (const Knob& knob : trials_.knobs_of(trial)) {
      const std::vector<std::string> ladder = ladder_of(knob, false);
      if (knob.key == "optimizer" && !given_.has("mapping.dp") && std::ranges::contains(ladder, "sharded"))
        trial.picks.try_emplace(knob.key, "sharded");
      if (knob.key == "ep" && job_.workload.trains() && !given_.has("mapping.dp") &&
          !trial.picks.contains("ep")) {
        // Experts that lie whole in one node exchange their tokens fastest, and have few gradients to sum.
        const Count node = std::max<Count>(job_.system.network.empty() ? 0 : job_.system.network[0].size, 8);
        for (const std::string& text : ladder) {
          const Count ways = size_in(text).value_or(1);
          if (ways <= node && job_.workload.experts() % ways == 0) trial.picks["ep"] = text;
        }
      }
      if (knob.key != "chunk" || trial.pp == 1 || given_.has("mapping.pp") || job_.workload.trains())
        continue;
      const Count wanted =
          job_.workload.tokens() * ceil_div(job_.workload.samples(), trial.dp) / (4 * trial.pp);
      const std::string& now =
          trial.picks.contains(knob.key) ? trial.picks[knob.key] : knob.fallbacks.front().text;
      const auto smaller = std::ranges::lower_bound(ladder, std::optional(wanted), {}, size_in);
      if (smaller != ladder.end() && size_in(*smaller) < size_in(now)) trial.picks[knob.key] = *smaller;
    }
    return trial;
  }

  /// Offers the shallowest pipeline that fits, of those that double in depth.
  void offer_shallowest(const std::vector<Division>& deepening) {
    const auto fitting =
        std::ranges::find_if(deepening, [&](const Division& ways) { return fits(trial_of(ways)); });
    if (fitting == deepening.end()) return;
    const TrialMapping ready = prepared(trial_of(*fitting));
    offer(guesses_.emplace_back(fits(ready) ? ready : trial_of(*fitting)));
  }

  /// Whatever fits on fewer chips fits on these.
  void offer_fewest_chips() {
    const std::optional<Count> chips =
        space_.may_hold_weights() ? fewest_chips(job_, *strategy_, given_, job_.chips) : std::nullopt;
    if (!chips) return;
    const Job fewest = on_first_chips(job_, *chips);
    const Settings settings = choose_mapping(fewest, *strategy_, given_).mapping.settings;
    offer(trial_of({settings.dp, settings.tp, settings.pp, settings.cp, settings.fsdp}));
  }

  void begin() {
    if (!options_.start.empty()) {
      const Settings settings = read_settings(options_.start, job_.system, strategy_);
      TrialMapping trial = trial_of({settings.dp, settings.tp, settings.pp, settings.cp, settings.fsdp});
      for (const Knob& knob : trials_.knobs_of(trial)) {
        const Entry* entry = options_.start.find("mapping." + knob.key);
        if (entry != nullptr && knob.key != "cp" && knob.key != "fsdp") trial.picks[knob.key] = entry->text;
      }
      if (offer(trial)) return;
    }
    for (const Division& guess : space_.first_guesses()) offer_shallowest(space_.deepening(guess));
    for (const Division& other : best_ ? std::vector<Division>() : space_.last_resorts()) {
      if (offer(trial_of(other))) return;
    }
    if (!best_) offer_fewest_chips();
  }

  /// The same picks under another parallelism, as far as it has them.
  TrialMapping moved_to(const Division& ways) {
    TrialMapping trial = trial_of(ways);
    const std::map<std::string, std::string>& picks = best_.value().picks;
    if (picks.empty()) return trial;
    for (const Knob& knob : trials_.knobs_of(trial)) {
      const auto pick = picks.find(knob.key);
      if (pick == picks.end()) continue;
      for (const std::string& text : ladder_of(knob, true)) {
        if (text == pick->second || (size_in(text) && size_in(text) < size_in(pick->second)))
          trial.picks[knob.key] = text;
      }
    }
    return trial;
  }

  bool offer_division(const Division& ways) {
    const TrialMapping alike = prepared(moved_to(ways));
    if (offer(alike)) return true;
    return !alike.picks.empty() && trials_.is_refused(alike) && offer(trial_of(ways));
  }

  /// A kind of step that has gained is tried again first.
  bool move_parallelism() {
    bool gained = false;
    for (std::size_t kind = 0, failures = 0; failures < ParallelismSpace::step_kinds;) {
      const std::optional<Division> next = space_.step(division_of(best_.value()), kind);
      if (next && offer_division(*next)) {
        gained = true;
        failures = 0;
      } else {
        ++failures;
        kind = (kind + 1) % ParallelismSpace::step_kinds;
      }
    }
    return gained;
  }

  /// If the value does not fit beside the other picks, they give way to it.
  bool offer_pick(const std::string& key, const std::string& text) {
    TrialMapping trial = best_.value();
    trial.picks[key] = text;
    if (offer(trial)) return true;
    if (trial.picks.size() == 1 || !trials_.is_refused(trial)) return false;
    trial.picks = {{key, text}};
    return offer(trial);
  }

  std::string value_of(const Knob& knob) {
    const Entry* entry = trials_.map(best_.value()).chosen.find("mapping." + knob.key);
    return entry != nullptr ? entry->text : "";
  }

  /// Halves or doubles a size while that gains, and then tries the sizes next to it.
  bool climb(const Knob& knob, const std::vector<std::string>& ladder) {
    bool gained = false;
    // A long ladder is taken in long strides first.
    for (const double factor : {ladder.size() > 12 ? 0.25 : 0.5, 0.5, 2.0, 0.99, 1.01}) {
      if (std::abs(factor - 1) < 0.1 && !gained && !options_.thorough && !is_cheap()) break;
      for (;;) {
        const double wanted = factor * real(size_in(value_of(knob)).value_or(1));
        const auto size = [](const std::string& text) { return real(size_in(text).value_or(1)); };
        const auto next =
            factor > 1 ? std::min(std::ranges::lower_bound(ladder, wanted, {}, size), ladder.end() - 1)
                       : std::max(std::ranges::upper_bound(ladder, wanted, {}, size), ladder.begin() + 1) - 1;
        if (size(*next) == size(value_of(knob)) || !offer_pick(knob.key, *next)) break;
        gained = true;
      }
    }
    return gained;
  }

  bool turn_knobs() {
    bool gained = false;
    for (const Knob& knob : trials_.knobs_of(best_.value())) {
      if (space_.keeps_plain(knob.key)) continue;
      const std::vector<std::string> ladder = ladder_of(knob, options_.thorough);
      // Strategies with a finer grain balance their stages by time already.
      if (ladder.empty() || (knob.key == "layers_per_stage" && strategy_->layout.grain >= Layout::Grain::op))
        continue;
      const bool is_size =
          std::ranges::all_of(ladder, [](const std::string& text) { return size_in(text).has_value(); });
      if (is_size) gained |= climb(knob, ladder);
      for (const std::string& text : ladder) {
        if ((!is_size || options_.thorough) && text != value_of(knob)) gained |= offer_pick(knob.key, text);
      }
    }
    return gained;
  }

  const Job& job_;
  const Keys& given_;
  const DescentOptions& options_;
  ParallelismSpace space_;
  TrialMappings trials_;
  const Strategy* strategy_;
  std::optional<TrialMapping> best_;
  std::optional<double> time_;
  double reserve_ = 0;  ///< The effort that the present kind of step has to leave.
  std::vector<TrialMapping> guesses_;
  std::set<TrialMapping> begun_;
  std::optional<TrialMapping>
      closest_;  ///< Of those that are too large, the one that spreads a replica widest.
};

FoundMapping as_given(const Job& job, const Keys& given) {
  const auto names = [&](const char* key) { return given.has(key); };
  const bool is_divided = std::ranges::all_of(std::array{"mapping.dp", "mapping.tp", "mapping.pp"}, names);
  return {job.workload.computes() && is_divided
              ? std::min(job.chips, read_settings(given, job.system).chips())
              : job.chips,
          given};
}

}  // namespace

Job on_first_chips(Job job, Count chips) {
  std::set<Count>& slow = job.system.faults.listed_slow_chips;
  // One that the machine does not have stays, to be refused.
  slow.erase(slow.lower_bound(chips), slow.lower_bound(job.chips));
  job.chips = chips;
  return job;
}

FoundMapping descend(const Job& job, const Strategy& strategy, const Keys& keys,
                     const DescentOptions& options) {
  const Keys given = keys.section("mapping");
  // Even idle chips have to be joined.
  const Network network(job.system, job.chips);
  if (!job.workload.has_layers() || !job.workload.is_whole_network() || given.has("mapping.file"))
    return as_given(job, given);
  Descent descent(job, strategy, given, options);
  descent.run();
  return descent.found().value_or(as_given(job, given));
}

FoundMapping settle(Scenario& scenario) {
  if (!scenario.descends) return as_given(scenario.job, scenario.keys.section("mapping"));
  const std::vector<const Strategy*> strategies = default_strategies(scenario.keys, scenario.job);
  if (strategies.size() == 1 || !scenario.job.workload.is_whole_network())
    return descend(scenario.job, strategy_of(scenario), scenario.keys,
                   {.effort = scenario.effort * effort_of_a_run});
  const Keys given = scenario.given;
  const DescentOptions options{.effort = scenario.effort * effort_of_a_run / real(std::ssize(strategies)),
                               .must_time = true};
  FoundMapping best = descend(scenario.job, strategy_of(scenario), scenario.keys, options);
  const Strategy* first = &strategy_of(scenario);
  for (const Strategy* strategy : strategies) {
    if (strategy == first) continue;
    Keys named = given;
    named.set("mapping.strategy", std::string(strategy->name));
    try {
      Scenario rival = read_scenario(named);
      FoundMapping found = descend(rival.job, *strategy, rival.keys, options);
      // The chips differ only under chips=auto.
      if (!found.fits ||
          (best.fits && std::pair(rival.job.chips, found.time) >= std::pair(scenario.job.chips, best.time)))
        continue;
      scenario = std::move(rival);
      best = std::move(found);
    } catch (const InputError&) {
      // The user's keys are those of the other strategy.
      continue;
    }
  }
  return best;
}

}  // namespace dfsim
