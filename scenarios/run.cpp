#include "scenarios/run.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "arch/read_system.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "base/yaml.h"
#include "graph/ir/dot.h"
#include "mapping/choice/advice.h"
#include "mapping/compile.h"
#include "mapping/mapped_dot.h"
#include "mapping/own_mapping.h"
#include "mapping/strategies/uncompiled.h"
#include "scenarios/read_workload.h"
#include "scenarios/result_json.h"
#include "scenarios/sample_steps.h"
#include "scenarios/workload_metrics.h"
#include "sim/trace/trace.h"

namespace dfsim {
namespace {

/// One played step. Its program and outcome are kept only for a trace.
struct PlayedStep {
  Metrics metrics;
  Flops flops;
  Seconds hardware_bound;
  double yield = 1;  ///< The steps that it stands for: a round of speculation yields several tokens.
  Program program;
  Outcome outcome;
};

void check_outputs(const RunOptions& options, const Workload& workload) {
  std::set<std::filesystem::path> paths;
  for (const auto* path : {&options.trace, &options.graph, &options.mapped_graph, &options.mapping}) {
    std::error_code ignored;
    if (*path &&
        !paths.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(**path), ignored)).second)
      throw InputError(fmt::format("{} is named for two outputs", (*path)->string()));
  }
  if ((options.graph || options.mapped_graph || options.mapping) && uncompiled_strategy(workload) != nullptr)
    throw InputError(
        fmt::format("this {} workload has no graph of operators to write or to map", name_of(workload.kind)));
}

void save(OutputFile& file, std::string_view text) {
  file.write(text);
  file.commit();
}

class Runner {
 public:
  Runner(Result& result, const RunOptions& options)
      : result_(result),
        options_(options),
        job_(result.scenario.job),
        strategy_(strategy_of(result.scenario)),
        first_(job_),
        optimistic_(read_system(at_optimistic_end(result.scenario.keys))) {
    optimistic_.pe.grid = job_.system.pe.grid;
    optimistic_.faults = job_.system.faults;
    if (job_.workload.kind == WorkloadKind::generate) first_.workload = job_.workload.prefill_step();
    check_outputs(options, job_.workload);
    if (options.trace) trace_.emplace(*options.trace);
    if (options.graph) graph_.emplace(*options.graph);
    if (options.mapped_graph) mapped_graph_.emplace(*options.mapped_graph);
    if (options.mapping) mapping_.emplace(*options.mapping);
  }

  void run() {
    Keys& keys = result_.scenario.keys;
    if (uncompiled_strategy(job_.workload) != nullptr) keys.erase("mapping.strategy");
    if (graph_) save(*graph_, to_dot(build_graph(first_.workload)));
    Choice choice = choose_mapping(job_, strategy_, keys);
    mapped_ = true;
    if (mapped_graph_) save(*mapped_graph_, to_dot(choice.plan));
    if (mapping_) save(*mapping_, write_own_mapping(choice.keys, choice.plan));
    keys.erase("mapping");
    keys.apply(choice.keys);
    settings_ = choice.plan.settings;
    decisions_ = choice.plan.decisions;
    // The rounds of speculation have other operators than the prefill, and so cuts and regions of their own.
    if (job_.workload.speculation) decisions_ = {.whole_modules = decisions_.whole_modules};
    choice.plan.job = &first_;
    add(std::string(name_of(first_.workload.kind)), play(std::move(choice.plan)), 1);
    result_.first_token = Seconds(result_.metrics.time_s);
    result_.first_token_bound = result_.hardware_bound;
    if (job_.workload.kind == WorkloadKind::generate) decode();
    if (!trace_) return;
    std::string defaults;
    for (const Entry& entry : keys)
      defaults += entry.origin == "default" && !entry.key.ends_with(".name") ? entry.key + "\n" : "";
    std::map<std::string, std::string> texts{{"defaults", defaults}};
    if (keys.has("workload.file"))
      texts[stored_name("workload.file")] =
          job_.workload.user_graph ? job_.workload.user_graph->text : job_.workload.traffic.text;
    if (keys.has("mapping.file")) texts[stored_name("mapping.file")] = result_.scenario.mapping_text;
    trace_->finish(to_yaml(keys), to_json_text(result_), texts);
  }

  const Strategy& strategy() const { return strategy_; }
  bool mapped() const { return mapped_; }

 private:
  PlayOptions play_options(const Workload& step) const {
    PlayOptions how{.fold = result_.scenario.fold, .record = trace_.has_value()};
    if (!options_.progress) return how;
    const std::string doing = step.decodes() ? "playing decode at " + with_commas(step.seq_len)
                                             : fmt::format("playing {}", name_of(step.kind));
    options_.progress(doing);
    how.progress = [this, doing](Count events, std::optional<double> share) {
      options_.progress(fmt::format("{}: {} events{}", doing, with_commas(events),
                                    share ? fmt::format(", {:.0f}%", 100 * *share) : ""));
    };
    return how;
  }

  PlayedStep play(Plan plan) {
    lower(plan, strategy_);
    const Workload& step = plan.workload();
    const Graph whole = build_graph(step);
    Outcome outcome = simulate(plan.program, play_options(step));
    if (plan.job == &first_ && step.computes()) {
      result_.arithmetic_intensity = arithmetic_intensity(step, whole);
      result_.sections = plan.sections;
    }
    PlayedStep played{measure(plan.program, outcome, job_.system),
                      step.kind == WorkloadKind::stencil ? step.stencil.useful_flops() : whole.model_flops(),
                      hardware_bound(step, whole, optimistic_, job_.chips)};
    if (step.decodes() && step.speculation) played.yield = step.speculation->yield();
    if (trace_) {
      played.program = std::move(plan.program);
      played.outcome = std::move(outcome);
    }
    return played;
  }

  PlayedStep play_decode(Count cached) {
    const Job step{job_.system, job_.chips, job_.workload.decode_step(cached)};
    Plan plan = decide(step, strategy_, settings_, decisions_);
    decisions_ = plan.decisions;
    return play(std::move(plan));
  }

  /// `times` is a multiple of a half.
  void add(const std::string& name, const PlayedStep& step, double times) {
    const Flops doubled = step.flops * std::llround(2 * times);
    doubled_flops_ += step.yield == 1 ? doubled : Flops(static_cast<Wide>(doubled.real() / step.yield));
    times /= step.yield;
    if (trace_) {
      if (options_.progress) options_.progress("writing the trace");
      trace_->add_step({name, result_.metrics.time_s, step.metrics.time_s, times}, step.program,
                       step.outcome.timeline, step.outcome.loads, job_.system);
    }
    result_.metrics.add(step.metrics, times);
    result_.flops = Flops(doubled_flops_.value() / 2);
    result_.hardware_bound += step.hardware_bound * times;
  }

  void decode() {
    const Count first = job_.workload.seq_len;
    const Count last = first + job_.workload.output_len - 1;
    const auto name = [](Count cached) { return fmt::format("decode at {}", cached); };
    if (!result_.scenario.fold) {
      for (Count cached = first; cached <= last; ++cached) add(name(cached), play_decode(cached), 1);
      return;
    }
    std::map<Count, PlayedStep> steps;
    sample_steps(first, last, [&](Count cached) {
      return steps.emplace(cached, play_decode(cached)).first->second.metrics.time_s;
    });
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      const Count before = step == steps.begin() ? first - 1 : std::prev(step)->first;
      const Count after = std::next(step) == steps.end() ? last + 1 : std::next(step)->first;
      add(name(step->first), step->second, real(after - before) / 2);
    }
    if (std::ssize(steps) <= last - first) result_.sampled_steps = std::ssize(steps);
  }

  Result& result_;
  const RunOptions& options_;
  const Job& job_;
  const Strategy& strategy_;
  Job first_;
  System optimistic_;
  std::optional<TraceWriter> trace_;
  std::optional<OutputFile> graph_;
  std::optional<OutputFile> mapped_graph_;
  std::optional<OutputFile> mapping_;
  bool mapped_ = false;
  Settings settings_;
  Decisions decisions_;
  Flops doubled_flops_;
};

}  // namespace

Result run(Scenario scenario, const RunOptions& options) {
  Result result{.scenario = std::move(scenario)};
  Runner runner(result, options);
  try {
    runner.run();
  } catch (const DoesNotFit& refusal) {
    std::string reason = refusal.what();
    if (options.advise && !runner.mapped())
      reason += " " + what_would_fit(result.scenario.job, runner.strategy(), result.scenario.keys);
    result.refusal = std::move(reason);
  }
  return result;
}

}  // namespace dfsim
