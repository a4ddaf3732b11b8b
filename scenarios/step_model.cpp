#include "scenarios/step_model.h"

#include <utility>

namespace dfsim {

StepModel::StepModel(const Job& job, const Strategy& strategy, const Keys& keys)
    : strategy_(&strategy), choice_(choose_mapping(job, strategy, keys)) {
  const Decisions& made = choice_.mapping.decisions;
  decisions_ = {made, made};
  decisions_.at(job.workload.decodes() ? 0 : 1) = decisions_for_decoding(choice_.mapping);
}

SimulatedStep StepModel::simulate(const SimulationOptions& options) const {
  return simulate(choice_.mapping, options);
}

SimulatedStep StepModel::simulate(Batch batch, const SimulationOptions& options) {
  const Job& mapped = *choice_.mapping.job;
  Decisions& decisions = decisions_.at(batch.decoding() > 0 ? 1 : 0);
  const Job job{mapped.system, mapped.chips, mapped.workload.with(std::move(batch))};
  const Mapping mapping = decide(job, *strategy_, choice_.mapping.settings, decisions);
  decisions = mapping.decisions;
  return simulate(mapping, options);
}

SimulatedStep StepModel::simulate(const Mapping& mapping, const SimulationOptions& options) const {
  SimulatedStep step{mapping.workload(), lower(mapping, *strategy_)};
  step.outcome = dfsim::simulate(step.program, options);
  step.metrics = measure(step.program, step.outcome, mapping.system());
  return step;
}

}  // namespace dfsim
