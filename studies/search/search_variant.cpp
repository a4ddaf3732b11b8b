#include "studies/search/search_variant.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arch/cost.h"
#include "mapping/program/analysis.h"
#include "scenarios/workload_metrics.h"

namespace dfsim {
namespace {

void raise(double& bound, double to) {
  bound = std::max(bound, to);
}

double& step_of(LeastTime& time, std::size_t step) {
  return step == 0 ? time.first : time.each_later;
}

}  // namespace

Variant::Variant(Keys keys, Keys changes)
    : keys_(std::move(keys)),
      changes_(std::move(changes)),
      scenario_(read_scenario(keys_)),
      job_(scenario_.job) {
  const Workload& workload = job_.workload;
  const auto* step = workload.as<Transformer>();
  // A round of speculative decoding yields an uncertain number of tokens, so it gets no bound.
  if (step == nullptr || step->speculation) return;
  steps_ = {workload};
  // The first decode step has the shortest cache, and so stands for all.
  if (workload.generates()) steps_.push_back(workload.with(step->decode_batch(workload.tokens())));
}

Choices Variant::choices(const Strategy& strategy, const Parallelism& ways) {
  job_.chips = ways.chips();
  return {job_, strategy, ways, scenario_.keys};
}

LeastTime Variant::least_time(const Parallelism& ways) {
  // Experts and FSDP's shards are spread over the replicas, so that a replica cannot be looked at alone.
  const Count replicas = job_.workload.experts() > 0 || keys_.has("mapping.fsdp") ? 1 : ways.dp;
  const Count batch = ceil_div(job_.workload.samples(), replicas);
  const Count chips = ways.chips() / replicas;
  double room = 0;
  for (const TierId tier : job_.system.memories()) room += job_.system.capacity(tier).real() * real(chips);
  std::vector<Graph>& graphs = graphs_[batch];
  LeastTime time;
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    const Workload& step = steps_[index];
    if (index == graphs.size()) graphs.push_back(build_graph(step.with(batch)));
    const Bytes stored = graphs[index].total(
        [](const Block& block) { return bytes_of(block, Role::weight) + bytes_of(block, Role::cache); });
    step_of(time, index) =
        stored.real() > room ? INFINITY : hardware_bound(step, graphs[index], job_.system, chips).real();
  }
  return time;
}

std::vector<LeastTime> Variant::least_times(const Choices& choices, std::size_t setup, LeastTime floor) {
  const Strategy& strategy = choices.strategy();
  const bool has_bounds = !keys_.has("mapping.file") && !keys_.has("mapping.disable_passes");
  if (has_bounds && !steps_.empty())
    floor.next = strategy.serial_layers ? LeastTime::Next::probe_layers : LeastTime::Next::lower;
  std::vector<LeastTime> times(choices.stagings().size(), floor);
  for (std::size_t step = 0; step < steps_.size() && floor.awaits_probe(); ++step) {
    const LayerProbes::Probe& probe = probe_of(choices, setup, step);
    LayerProbes& probes = probes_of(strategy, step);
    for (std::size_t staging = 0; staging < times.size(); ++staging) {
      raise(step_of(times[staging], step),
            probes.least_time(probe, choices.ways(), choices.stagings()[staging]));
      if (probe.footprints.empty()) times[staging].next = LeastTime::Next::decide;
    }
  }
  return times;
}

LeastTime Variant::tighten(const Choices& choices, std::size_t setup, const Choices::Staging& staging,
                           LeastTime least) {
  const Strategy& strategy = choices.strategy();
  const LeastTime::Next now = least.next;
  job_.chips = choices.ways().chips();
  std::optional<Choice> choice;
  if (!least.awaits_probe()) choice = choose_mapping(job_, strategy, choices.keys_of(setup, staging), false);
  for (std::size_t step = 0; step < steps_.size() && strategy.serial_layers; ++step) {
    LayerProbes& probes = probes_of(strategy, step);
    LayerProbes::Probe& probe = choice && now == LeastTime::Next::decide ? probe_of(strategy, *choice, step)
                                                                         : probe_of(choices, setup, step);
    probes.run(probe, LayerProbes::Blocks::repeated);
    if (now != LeastTime::Next::probe_layers) probes.run(probe, LayerProbes::Blocks::single);
    raise(step_of(least, step), choice ? probes.least_time(probe, choice->mapping)
                                       : probes.least_time(probe, choices.ways(), staging));
  }
  // A probe knows nothing of the update, which only the candidate's own program has.
  least.next = now != LeastTime::Next::lower && job_.workload.trains() ? LeastTime::Next::lower
                                                                       : LeastTime::Next::nothing;
  if (now == LeastTime::Next::probe_layers) least.next = LeastTime::Next::probe_rest;
  if (now != LeastTime::Next::lower || !choice) return least;
  const Program program = lower(choice->mapping, strategy);
  const std::vector<double> ticks = least_ticks(program);
  if (strategy.serial_layers && program.update != none)
    least.first += ticks[program.update] / ticks_per_second;
  if (program.rounds == 1) raise(least.first, ticks[program.main] / ticks_per_second);
  return least;
}

LayerProbes& Variant::probes_of(const Strategy& strategy, std::size_t step) {
  const auto found = probes_.find({&strategy, step});
  if (found != probes_.end()) return found->second;
  const bool may_keep_weights = !job_.workload.trains() && (job_.system.software.spare_sram.keeps_weights ||
                                                            keys_.has("mapping.keep.weights"));
  return probes_
      .try_emplace({&strategy, step}, Job{job_.system, job_.chips, steps_[step]}, strategy, may_keep_weights)
      .first->second;
}

/// The probe gives no bound where the passes have yet to settle the micro-batch or the cuts.
LayerProbes::Probe& Variant::probe_of(const Choices& choices, std::size_t setup, std::size_t step) {
  const bool whole = steps_[step].decodes();
  return probes_of(choices.strategy(), step).probe(choices.ways(), choices.name_of(setup, whole), [&] {
    const std::optional<Settings> settings = choices.settings_of(setup, whole);
    const bool by_layer = choices.strategy().layout.grain == Layout::Grain::layer;
    return by_layer && settings && settings->schedule == Schedule::one_f_one_b ? settings : std::nullopt;
  });
}

LayerProbes::Probe& Variant::probe_of(const Strategy& strategy, const Choice& choice, std::size_t step) {
  constexpr auto of_staging = name_list("mapping.dp", "mapping.pp", "mapping.virtual_stages",
                                        "mapping.layers_per_stage", "mapping.optimizer", "mapping.schedule");
  std::string name;
  for (const Entry& entry : choice.keys) {
    const bool matters = std::ranges::count(of_staging, entry.key) == 0 &&
                         (entry.key != "mapping.chunk" || !steps_[step].decodes());
    if (matters) name += entry.key + "=" + entry.text + " ";
  }
  const Settings& settings = choice.mapping.settings;
  return probes_of(strategy, step).probe(settings, std::move(name), [&] { return settings; });
}

double Variant::total(LeastTime time) const {
  return time.first +
         (steps_.size() > 1 ? time.each_later * real(job_.workload.as<Transformer>()->output_len) : 0);
}

void Variant::learn_from(const Json& result) {
  if (!work_.empty()) return;
  for (const char* rate : {"tokens_per_s", "samples_per_s", "flops_per_s"}) {
    if (result.contains(rate)) work_[rate] = result[rate].get<double>() * result["time_s"].get<double>();
  }
}

std::optional<double> Variant::best_case(const Goal& goal, Count chips, LeastTime time) const {
  const std::string& key = goal.key;
  if (key == "chips") return real(chips);
  if (key == "cost_usd" || key == "area_m2") {
    const DesignCost cost = cost_of(scenario_.keys, job_.system, chips);
    return key == "cost_usd" ? cost.usd : cost.area_m2;
  }
  // The margin is for rounding.
  constexpr double margin = 1 - 1e-9;
  const double whole = total(time) * margin;
  if (whole <= 0) return std::nullopt;
  if (goal.maximise) {
    if (key == "tokens_per_s_per_user") return 1 / (step_of(time, steps_.size() - 1) * margin);
    const auto work = work_.find(key);
    return work == work_.end() ? std::nullopt : std::optional(work->second / whole);
  }
  if (key == "time_s") return whole;
  if (key == "ttft_s") return time.first * margin;
  const double idle = job_.system.power ? job_.system.power->idle.real() * real(chips) * margin : 0;
  if (key == "power_w") return idle;
  if (key == "energy_j") return idle * whole;
  if (key == "energy_per_token_j" && work_.contains("tokens_per_s"))
    return idle * whole / work_.at("tokens_per_s");
  return std::nullopt;
}

}  // namespace dfsim
