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

#include "mapping/mapped_dot.h"
#include "mapping/own_mapping.h"
#include "mapping/strategies/uncompiled.h"
#include "scenarios/descent.h"
#include "scenarios/read_workload.h"
#include "scenarios/result_json.h"
#include "scenarios/sample_steps.h"
#include "scenarios/step_model.h"
#include "scenarios/workload_metrics.h"
#include "sim/trace/trace.h"

namespace dfsim {
namespace {

Rates rates_of(const Result& result) {
  const Job& job = result.scenario.job;
  const Workload& workload = job.workload;
  const double time = result.metrics.time_s;
  const double samples = real(workload.samples());
  if (!workload.computes())
    return {.mean_latency_s = result.metrics.transfer_time_s / std::max(result.metrics.transfers, 1.0)};

  Rates rates{.flops_per_s = result.flops.real() / time,
              .share_of_peak = result.executed_flops / time /
                               (job.system.peak(workload.formats.precision) * job.chips).real()};
  if (workload.has_layers() && !workload.decodes()) rates.samples_per_s = samples / time;
  if (const auto* stencil = workload.as<Stencil>())
    rates.delivered_flops_per_s = stencil->delivered_flops().real() / time;
  const auto* step = workload.as<Transformer>();
  if (step == nullptr) return rates;
  const Count tokens = workload.generates() ? step->output_len : workload.decodes() ? 1 : workload.tokens();
  rates.tokens_per_s = samples * real(tokens) / time;
  if (step->speculation) rates.tokens_per_round = step->speculation->yield();
  if (workload.decodes()) rates.tokens_per_s_per_user = 1 / time;
  if (workload.generates()) rates.tokens_per_s_per_user = real(tokens) / (time - result.first_token.real());
  if (!workload.decodes() && !workload.trains()) rates.ttft_s = result.first_token.real();
  return rates;
}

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
        fmt::format("this {} workload has no graph of operators to write or to map", workload.name()));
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

        optimistic_(read_system(at_optimistic_end(result.scenario.keys))) {
    optimistic_.pe.grid = job_.system.pe.grid;
    optimistic_.faults = job_.system.faults;

    check_outputs(options, job_.workload);
    if (options.trace) trace_.emplace(*options.trace);
    if (options.graph) graph_.emplace(*options.graph);
    if (options.mapped_graph) mapped_graph_.emplace(*options.mapped_graph);
    if (options.mapping) mapping_.emplace(*options.mapping);
  }

  void run(const FoundMapping& found) {
    Keys& keys = result_.scenario.keys;
    if (uncompiled_strategy(job_.workload) != nullptr) keys.erase("mapping.strategy");
    if (graph_) save(*graph_, to_dot(build_graph(job_.workload)));
    const Job used = on_first_chips(job_, found.chips);
    Keys settled = keys;
    if (uncompiled_strategy(job_.workload) == nullptr) settled.apply(found.keys);
    StepModel model(used, strategy_, settled);
    mapped_ = true;
    result_.chips_used = found.chips;
    if (const Count idle = job_.chips - found.chips; idle > 0) {
      result_.scenario.notes.push_back(fmt::format("{} of the {} {} idle", with_commas(idle),
                                                   counted(job_.chips, "chip"), idle == 1 ? "is" : "are"));
    }
    const Choice& choice = model.choice();
    if (mapped_graph_) save(*mapped_graph_, to_dot(choice.mapping));
    if (mapping_) save(*mapping_, write_own_mapping(choice.keys, choice.mapping));
    keys.erase("mapping");
    keys.apply(choice.keys);

    const std::string name(job_.workload.generates() ? "prefill" : job_.workload.name());
    add(name, model.simulate(options_for(name)), 1);
    result_.first_token = Seconds(result_.metrics.time_s);
    result_.first_token_bound = result_.hardware_bound;
    if (job_.workload.generates()) decode(model);
    result_.rates = rates_of(result_);
    if (!trace_) return;
    std::string defaults = result_.scenario.names_software ? "" : "software\n";
    for (const Entry& entry : keys)
      defaults += entry.origin == "default" && !entry.key.ends_with(".name") ? entry.key + "\n" : "";
    std::map<std::string, std::string> texts{{"defaults", defaults}};
    if (const auto* user = job_.workload.as<UserGraph>(); keys.has("workload.file"))
      texts[stored_name("workload.file")] =
          user != nullptr ? user->file->text : job_.workload.as<NocTraffic>()->text;
    if (keys.has("mapping.file")) texts[stored_name("mapping.file")] = result_.scenario.mapping_text;
    trace_->finish(to_yaml(keys), to_json_text(result_), texts);
  }

  const Strategy& strategy() const { return strategy_; }
  bool mapped() const { return mapped_; }

 private:
  SimulationOptions options_for(const std::string& step) const {
    SimulationOptions how{.fold = result_.scenario.fold, .record = trace_.has_value()};
    if (!options_.progress) return how;
    const std::string doing = "simulating " + step;
    options_.progress(doing);
    how.progress = [this, doing](Count events, std::optional<double> share) {
      options_.progress(fmt::format("{}: {} events{}", doing, with_commas(events),
                                    share ? fmt::format(", {:.0f}%", 100 * *share) : ""));
    };
    return how;
  }

  /// `times` is a multiple of a half.
  void add(const std::string& name, const SimulatedStep& step, double times) {
    const Workload& workload = step.workload;
    const Graph whole = build_graph(workload);
    if (result_.metrics.time_s == 0 && workload.computes()) {
      result_.arithmetic_intensity = arithmetic_intensity(workload, whole);
      result_.sections = step.program.sections;
    }
    // A round of speculation yields several tokens, and so stands for several steps.
    const auto* transformer = workload.as<Transformer>();
    const double yield =
        workload.decodes() && transformer->speculation ? transformer->speculation->yield() : 1;
    const auto* stencil = workload.as<Stencil>();
    const Flops flops = stencil != nullptr ? stencil->useful_flops() : whole.model_flops();
    const Flops doubled = flops * std::llround(2 * times);
    doubled_flops_ += yield == 1 ? doubled : Flops(static_cast<Wide>(doubled.real() / yield));
    times /= yield;
    if (trace_) {
      if (options_.progress) options_.progress("writing the trace");
      trace_->add_step({name, result_.metrics.time_s, step.metrics.time_s, times}, step.program,
                       step.outcome.timeline, step.outcome.loads, job_.system);
    }
    result_.metrics.add(step.metrics, times);
    result_.flops = Flops(doubled_flops_.value() / 2);
    result_.executed_flops += std::min(flops.real(), executed_flops(workload, whole, job_.system)) * times;
    result_.hardware_bound += hardware_bound(workload, whole, optimistic_, job_.chips) * times;
  }

  void decode(StepModel& model) {
    const Transformer& transformer = *job_.workload.as<Transformer>();
    const Count first = transformer.batch.longest();
    const Count last = first + transformer.output_len - 1;
    const auto name = [](Count cached) { return fmt::format("decode at {}", cached); };
    const auto simulate_at = [&](Count cached) {
      SimulatedStep step = model.simulate(transformer.decode_batch(cached), options_for(name(cached)));
      return trace_ ? std::move(step) : SimulatedStep{.workload = step.workload, .metrics = step.metrics};
    };
    if (!result_.scenario.fold) {
      for (Count cached = first; cached <= last; ++cached) add(name(cached), simulate_at(cached), 1);
      return;
    }
    std::map<Count, SimulatedStep> steps;
    sample_steps(first, last, [&](Count cached) {
      return steps.emplace(cached, simulate_at(cached)).first->second.metrics.time_s;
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

  System optimistic_;
  std::optional<TraceWriter> trace_;
  std::optional<OutputFile> graph_;
  std::optional<OutputFile> mapped_graph_;
  std::optional<OutputFile> mapping_;
  bool mapped_ = false;

  Flops doubled_flops_;
};

}  // namespace

Result run(Scenario scenario, const RunOptions& options) {
  const FoundMapping found = settle(scenario);
  Result result{.scenario = std::move(scenario)};
  Runner runner(result, options);
  try {
    runner.run(found);
  } catch (const DoesNotFit& refusal) {
    std::string reason = refusal.what();
    if (options.advise && !runner.mapped())
      reason += " " + what_would_fit(result.scenario.job, runner.strategy(), result.scenario.keys);
    result.refusal = std::move(reason);
  }
  return result;
}

}  // namespace dfsim
