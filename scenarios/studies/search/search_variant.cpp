#include "scenarios/studies/search/search_variant.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arch/cost.h"
#include "mapping/program/analysis.h"
#include "scenarios/workload_metrics.h"

namespace dfsim {
namespace {

double& step_of(LeastTime& time, std::size_t step) {
  return step == 0 ? time.first : time.each_later;
}

/// The work of the busiest lane, which no run of the program can beat.
double busiest_lane(const Program& program) {
  std::vector<double> lengths;
  for (const Routine& routine : program.routines) {
    double longest = 0;
    for (const Lane& lane : routine.lanes) {
      double length = 0;
      for_each_step(lane, [&](const Step& step, double times) {
        if (step.kind == Step::Kind::work) length += times * real(program.tasks[step.id].time.total());
        if (step.kind == Step::Kind::call) length += times * lengths[step.id];
      });
      longest = std::max(longest, length);
    }
    lengths.push_back(longest);
  }
  return lengths[program.main] / ticks_per_second;
}

}  // namespace

Variant::Variant(Keys keys, Keys changes)
    : keys_(std::move(keys)),
      changes_(std::move(changes)),
      scenario_(read_scenario(keys_)),
      job_(scenario_.job) {
  const Workload& workload = job_.workload;
  // A round of speculative decoding yields an uncertain number of tokens, so it gets no bound.
  if (workload.speculation) return;
  // The first decode step has the shortest cache, and so stands for all.
  if (workload.kind == WorkloadKind::generate) {
    steps_ = {workload.prefill_step(), workload.decode_step(workload.seq_len)};
  } else if (workload.has_model()) {
    steps_ = {workload};
  }
}

Choices Variant::choices(const Division& division) {
  job_.chips = division.chips();
  return {job_, division, scenario_.keys};
}

LeastTime Variant::least_time(const Division& division) {
  // Experts may be spread over the replicas, so only a dense model's replica can be looked at alone.
  const Count replicas = job_.workload.model.experts ? 1 : division.dp;
  const Count batch = ceil_div(job_.workload.batch, replicas);
  const Count chips = division.chips() / replicas;
  double room = 0;
  for (const TierId tier : job_.system.memories()) room += job_.system.capacity(tier).real() * real(chips);
  std::vector<Graph>& graphs = graphs_[batch];
  LeastTime time;
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    Workload step = steps_[index];
    step.batch = batch;
    if (index == graphs.size()) graphs.push_back(build_graph(step));
    const Bytes stored = graphs[index].total(
        [](const Block& block) { return bytes_of(block, Role::weight) + bytes_of(block, Role::cache); });
    step_of(time, index) =
        stored.real() > room ? INFINITY : hardware_bound(step, graphs[index], job_.system, chips).real();
  }
  return time;
}

std::size_t Variant::wanted() const {
  std::size_t count = 0;
  for (const auto& [step, bound] : bounds_) count += bound.wanted();
  return count;
}

void Variant::play_wanted(int workers) {
  for (auto& [step, bound] : bounds_) bound.play_wanted(workers);
}

std::vector<LeastTime> Variant::least_times(const Division& division, const Choices& choices,
                                            std::size_t item, LeastTime floor) {
  const Strategy& strategy = *division.strategy;
  const bool is_as_promised = !keys_.has("mapping.file") && !keys_.has("mapping.disable_passes");
  // Placed kernels take far longer to play than to lower.
  floor.may_rise = floor.needs_mapping =
      is_as_promised && strategy.layout.spatial && !steps_.empty() && !steps_[0].decodes();
  std::vector<LeastTime> times(choices.stagings().size(), floor);
  if (!strategy.serial_layers || !is_as_promised) return times;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    PipelineBound& bound = bound_of(strategy, step);
    const PipelineBound::Item& played = bound.item(division, choices, item);
    for (std::size_t staging = 0; staging < times.size(); ++staging) {
      LeastTime& time = times[staging];
      step_of(time, step) =
          std::max(step_of(time, step), bound.least_time(played, division, choices.stagings()[staging]));
      time.needs_mapping = time.needs_mapping || played.blocks.empty();
      time.may_rise = time.may_rise || time.needs_mapping || played.playable;
    }
  }
  return times;
}

LeastTime Variant::look_closer(const Division& division, const Choices& choices, std::size_t item,
                               const Choices::Staging& staging, LeastTime floor, bool wants) {
  const Strategy& strategy = *division.strategy;
  job_.chips = division.chips();
  std::optional<Choice> choice;
  if (floor.needs_mapping) choice = choose_mapping(job_, strategy, choices.keys_of(item, staging), false);
  floor.may_rise = false;
  // Decoding comes first, since it is most of `generate`, and may spare the play of the prefill.
  for (std::size_t step = steps_.size(); strategy.serial_layers && step-- > 0;) {
    PipelineBound& bound = bound_of(strategy, step);
    PipelineBound::Item& played =
        choice ? bound.item(division, *choice) : bound.item(division, choices, item);
    const double least =
        choice ? bound.least_time(played, division, *choice) : bound.least_time(played, division, staging);
    step_of(floor, step) = std::max(step_of(floor, step), least);
    if (played.playable && !std::exchange(floor.may_rise, true) && wants) bound.want(played);
  }
  if (strategy.serial_layers || !choice) return floor;
  const Job first{job_.system, job_.chips, steps_[0]};
  choice->plan.job = &first;
  lower(choice->plan, strategy);
  if (choice->plan.program.rounds == 1)
    floor.first = std::max(floor.first, busiest_lane(choice->plan.program));
  return floor;
}

PipelineBound& Variant::bound_of(const Strategy& strategy, std::size_t step) {
  const auto found = bounds_.find({&strategy, step});
  if (found != bounds_.end()) return found->second;
  return bounds_.try_emplace({&strategy, step}, Job{job_.system, job_.chips, steps_[step]}, strategy)
      .first->second;
}

double Variant::total(LeastTime time) const {
  return time.first + (steps_.size() > 1 ? time.each_later * real(job_.workload.output_len) : 0);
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
