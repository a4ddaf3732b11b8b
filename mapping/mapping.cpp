#include "mapping/mapping.h"

namespace dfsim {

std::pair<double, double> Segment::part_of(Count origin) const {
  if (origin < from.op || origin > to.op) return {0, 0};
  return {origin == from.op ? from.fraction : 0, origin == to.op ? to.fraction : 1};
}

TierId Mapping::tier_of(Role role) const {
  if (role == Role::activation) return settings.activations_in;
  if (role == Role::cache) return settings.cache_in;
  if (role != Role::optimizer || settings.optimizer != OptimizerPlace::off_chip) return settings.weights_in;
  return std::min(settings.weights_in + 1, static_cast<TierId>(system().tiers.size()) - 1);
}

Count Mapping::rows() const {
  const auto* step = workload().as<Transformer>();
  if (step == nullptr) return micro_batch.sequences;
  return static_cast<Count>(ceil_div(
      Wide{step->batch.share(micro_batch.sequences).tokens()} * micro_batch.tokens, step->batch.longest()));
}

bool Mapping::scatters() const {
  return workload().trains() && settings.tp > 1 && !settings.sequence_parallel && settings.enables("scatter");
}

}  // namespace dfsim
