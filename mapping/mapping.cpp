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

CopyAxis Mapping::axis_of(Group group) const {
  const Count across = settings.tp_hidden;
  return std::array{tensor_axis(), CopyAxis{across, 1}, CopyAxis{settings.tp / across, across}, expert_axis(),
                    CopyAxis{settings.cp, data_axis().stride}}
      .at(index_of(group));
}

Mapping::Sharers Mapping::sharers(bool of_experts) const {
  const CopyAxis all = of_experts ? group_axis() : data_axis();
  Count shards = settings.fsdp == 1 ? 1 : settings.fsdp * settings.cp;
  if (of_experts) shards /= std::gcd(shards, expert_axis().count);
  return {{shards, all.stride}, {all.count / shards, all.stride * shards}};
}

bool Mapping::overlaps_update() const {
  // A plain pipeline drains through its last backward passes one after another, so there they would add up.
  const bool has_time =
      settings.virtual_stages > 1 ? settings.schedule == Schedule::one_f_one_b : settings.pp == 1;
  return workload().trains() && system().software.overlap.dp && settings.data_ways() > 1 && has_time &&
         settings.enables("overlap-update") && !system().applies_updates(settings.weights_in);
}

CopyAxis Mapping::coupled_axis() const {
  return settings.fsdp > 1 || settings.cp > 1 || overlaps_update() ? data_axis() : expert_axis();
}

bool Mapping::scatters() const {
  return workload().trains() && settings.tp > 1 && !settings.sequence_parallel && settings.enables("scatter");
}

}  // namespace dfsim
