#pragma once

#include "mapping/choice/choose.h"
#include "sim/metrics.h"

namespace dfsim {

struct SimulatedStep {
  Workload workload;
  Program program;
  Outcome outcome;
  Metrics metrics;
};

/// A job that is mapped once, and then timed for any batch. Later batches keep its cuts and its regions.
class StepModel {
 public:
  /// Settles what the `mapping` keys leave open, so that the job's own batch fits. `job` must outlive it.
  StepModel(const Job& job, const Strategy& strategy, const Keys& keys);

  const Choice& choice() const { return choice_; }

  /// The job's own step.
  SimulatedStep simulate(const SimulationOptions& options = {}) const;
  /// A step of its transformer over another batch. Throws DoesNotFit if the mapping cannot hold that.
  SimulatedStep simulate(Batch batch, const SimulationOptions& options = {});

 private:
  SimulatedStep simulate(const Mapping& mapping, const SimulationOptions& options) const;

  const Strategy* strategy_;
  Choice choice_;
  /// For steps without and with sequences that decode. Under speculation, the two have different operators.
  std::array<Decisions, 2> decisions_;
};

}  // namespace dfsim
