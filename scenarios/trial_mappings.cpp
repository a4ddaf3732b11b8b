#include "scenarios/trial_mappings.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/program/analysis.h"
#include "scenarios/workload_metrics.h"
#include "sim/simulate.h"

namespace dfsim {
namespace {

struct TooCostly {};

double effort_to_decide(const Mapping& mapping) {
  double ops = 0;
  for (const Block& block : mapping.graph.blocks) ops += real(std::ssize(block.ops));
  const bool weighs_each = mapping.layout.grain != Layout::Grain::layer && mapping.settings.pp > 1;
  return 10 + 0.8 * ops + 0.05 * real(mapping.settings.pp * mapping.settings.virtual_stages) * ops +
         (weighs_each ? 0.3 * real(mapping.graph.origins()) : 0) +
         (mapping.decisions.regions.empty()
              ? 0
              : 3 * real(std::ssize(mapping.decisions.regions)) + 150 * real(mapping.settings.pp));
}

double effort_to_lower(const Program& program) {
  double effort = 3 * real(std::ssize(program.tasks)) + 1.5 * real(std::ssize(program.routines));
  for (const Transfer& transfer : program.transfers) effort += 1 + 0.1 * real(std::ssize(transfer.hops));
  return effort;
}

/// About how many steps a simulation takes. A pipeline's loop is fast-forwarded once it has filled.
double steps_to_simulate(const Program& program) {
  double steps = 0;
  for (const Routine& routine : program.routines) {
    const double filled = 3 * real(std::ssize(routine.threads));
    for (const Thread& thread : routine.threads)
      for_each_step(thread, [&](const Step& /*step*/, double times) { steps += std::min(times, filled); });
  }
  return steps;
}

/// How long the streams of all tasks hold the memory that they share.
double streaming_time_of(const Program& program) {
  double ticks = 0;
  for (const auto& [task, runs] : std::views::zip(program.tasks, runs_of_tasks(program, false))) {
    Ticks longest = 0;
    for (const TransferId stream : task.streams) {
      for (const Hop& hop : program.transfers[stream].hops) longest = std::max(longest, hop.duration);
    }
    ticks += runs * real(longest);
  }
  return ticks / ticks_per_second;
}

constexpr double effort_of_an_event = 0.1;
/// Beyond so many steps, a pipeline is timed from one micro-batch's way and its slowest thread.
constexpr double many_steps = 1e5;
/// A run of more steps would take over half a second, so a descent does not move there.
constexpr double too_many_steps = 4e6;

}  // namespace

TrialMappings::TrialMappings(Job job, Keys given, double effort)
    : job_(std::move(job)),
      slow_chips_(job_.system.faults.listed_slow_chips),
      given_(std::move(given)),
      effort_(effort),
      steps_{{job_.workload, 1}} {
  // Among so many chips some are slow under any mapping, and telling them apart would take all of the effort.
  constexpr Count many_chips = 4096;
  if (job_.chips > many_chips) job_.system.faults.slow_chip_share = 0;
  if (!job_.workload.generates()) return;
  // The step in the middle stands for all.
  const Transformer& step = *job_.workload.as<Transformer>();
  steps_.emplace_back(job_.workload.with(step.decode_batch(step.batch.longest() + step.output_len / 2)),
                      real(step.output_len) / (step.speculation ? step.speculation->yield() : 1));
}

Keys TrialMappings::keys_of(const TrialMapping& trial) const {
  Keys keys;
  keys.set("mapping.strategy", std::string(trial.strategy->name));
  keys.set("mapping.dp", std::to_string(trial.dp));
  keys.set("mapping.tp", std::to_string(trial.tp));
  keys.set("mapping.pp", std::to_string(trial.pp));
  if (trial.cp > 1) keys.set("mapping.cp", std::to_string(trial.cp));
  if (trial.fsdp > 1) keys.set("mapping.fsdp", std::to_string(trial.fsdp));
  for (const auto& [key, text] : trial.picks) {
    if (text.starts_with('[')) {
      const std::vector<std::string_view> items =
          split(std::string_view(text).substr(1, text.size() - 2), ',');
      keys.set({.key = "mapping." + key,
                .text = text,
                .items = std::vector<std::string>(
                    std::from_range,
                    items | std::views::transform([](std::string_view item) { return std::string(item); })),
                .origin = "default"});
    } else {
      keys.set("mapping." + key, text);
    }
  }
  keys.apply(given_);
  return keys;
}

std::vector<Knob> TrialMappings::knobs_of(const TrialMapping& trial) {
  // The last mapping points at the job, and may yet be lowered.
  const Count mapped_chips = std::exchange(job_.chips, trial.chips());
  TrialMapping bare = trial;
  bare.picks.clear();
  std::vector<Knob> knobs =
      trial.strategy->knobs(job_, read_settings(keys_of(bare), job_.system, trial.strategy));
  job_.chips = mapped_chips;
  std::erase_if(knobs, [&](const Knob& knob) { return given_.has("mapping." + knob.key); });
  return knobs;
}

const TrialMappings::Verdict& TrialMappings::map(const TrialMapping& trial) {
  if (const auto known = verdicts_.find(trial); known != verdicts_.end()) return known->second;
  Verdict& verdict = verdicts_[trial];
  job_.chips = trial.chips();
  job_.system.faults.listed_slow_chips = {slow_chips_.begin(), slow_chips_.lower_bound(job_.chips)};
  last_mapped_.reset();
  try {
    Choice choice = choose_mapping(job_, *trial.strategy, keys_of(trial), false);
    decision_effort_ = effort_to_decide(choice.mapping);
    effort_ -= 100 + real(choice.attempts) * decision_effort_;
    verdict = {Verdict::Fit::fits, choice.keys};
    last_mapped_.emplace(trial, std::move(choice));
  } catch (const DoesNotFit&) {
    verdict.fit = Verdict::Fit::too_large;
    effort_ -= 100 + 2 * decision_effort_;
  } catch (const InputError&) {
    effort_ -= 100;
  }
  return verdict;
}

double TrialMappings::hardware_bound_of(const TrialMapping& trial) {
  if (const auto* step = job_.workload.as<Transformer>(); step == nullptr || step->speculation) return 0;
  // Experts are spread over the replicas, so that a replica cannot be looked at alone.
  const Count replicas = job_.workload.experts() > 0 ? 1 : trial.dp;
  const Count batch = ceil_div(job_.workload.samples(), replicas);
  std::vector<Graph>& graphs = graphs_[batch];
  double bound = 0;
  for (const auto& [index, step] : std::views::enumerate(steps_)) {
    if (index == std::ssize(graphs)) graphs.push_back(build_graph(step.first.with(batch)));
    bound +=
        step.second * hardware_bound(step.first, graphs[index], job_.system, trial.chips() / replicas).real();
  }
  return bound;
}

double TrialMappings::time_of(const TrialMapping& trial, double to_beat) {
  if (std::isfinite(to_beat) && !verdicts_.contains(trial) && hardware_bound_of(trial) >= to_beat)
    return INFINITY;
  const Verdict& verdict = map(trial);
  if (verdict.fit != Verdict::Fit::fits) return INFINITY;
  std::set<std::string> values;
  for (const Entry& entry : verdict.chosen) values.insert(entry.key + "=" + entry.text + " ");
  const auto [entry, is_new] = times_.try_emplace(values | std::views::join | std::ranges::to<std::string>());
  auto& [known, beaten_by] = entry->second;
  if (!is_new && (std::isfinite(known) || to_beat <= beaten_by)) return known;
  entry->second = {INFINITY, to_beat};
  if (!last_mapped_ || last_mapped_->first != trial) {
    verdicts_.erase(trial);
    map(trial);
  }
  const Mapping& first = last_mapped_.value().second.mapping;
  try {
    double time = simulate(first, *trial.strategy, to_beat);
    if (steps_.size() > 1 && time < to_beat) {
      const auto& [workload, times] = steps_.back();
      const Job decoding{job_.system, job_.chips, workload};
      const Mapping later = decide(decoding, *trial.strategy, first.settings, decisions_for_decoding(first));
      effort_ -= effort_to_decide(later);
      time += times * simulate(later, *trial.strategy, (to_beat - time) / times);
    }
    if (steps_.size() == 1 || time < to_beat) known = time;
  } catch (const DoesNotFit&) {
    return INFINITY;
  } catch (const InputError&) {
    return INFINITY;
  }
  return known;
}

double TrialMappings::simulate(const Mapping& mapping, const Strategy& strategy, double to_beat) {
  Program program = lower(mapping, strategy);
  effort_ -= effort_to_lower(program);
  const double busiest = least_ticks(program)[program.main] / ticks_per_second / real(program.rounds);
  const double steps = steps_to_simulate(program);
  if (program.rounds == 1 && busiest >= to_beat) return INFINITY;
  if (std::isinf(to_beat)) most_steps_ = std::max(most_steps_, steps);
  if (steps > std::max(too_many_steps, 1.2 * most_steps_)) return INFINITY;
  const bool trains = mapping.workload().trains();
  const bool extrapolates = steps > (trains ? 10 : 1) * many_steps && program.path != none;
  const double streaming = extrapolates ? streaming_time_of(program) / real(mapping.settings.pp) : 0;
  if (extrapolates) program.main = program.path;
  const double allowed = std::max(effort_ / 2, 0.0);
  const auto stop = [&](Count events, std::optional<double> /*share*/) {
    if (real(events) * effort_of_an_event >= allowed) throw TooCostly{};
  };
  double taken = 0;
  try {
    const auto [time, events] = time_of_a_round(program, {.progress = stop});
    effort_ -= real(events) * effort_of_an_event + 5 * real(std::ssize(program.routines));
    taken = to_seconds(time).real();
  } catch (const TooCostly&) {
    effort_ -= allowed;
    return std::isinf(to_beat) ? busiest : INFINITY;
  }
  if (!extrapolates) return taken;
  // A stage that runs one layer at a time is taken up by a micro-batch, however idle its resources are.
  const double parts = real(mapping.micro_batches());
  const double occupied =
      std::max({busiest, streaming, strategy.serial_layers ? taken * parts / real(mapping.settings.pp) : 0});
  if (mapping.workload().decodes()) return std::max(taken, occupied);
  // In training, a stash that is too small may also hold the pipeline up.
  return (taken + occupied * (1 - 1 / parts)) * (trains && std::isfinite(to_beat) ? 1.1 : 1);
}

}  // namespace dfsim
