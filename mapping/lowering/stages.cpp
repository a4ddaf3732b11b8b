#include "mapping/lowering/stages.h"

#include <fmt/format.h>

#include <algorithm>

#include "mapping/passes/extract.h"

namespace dfsim {

StageLowering::StageLowering(ProgramBuilder& builder, LowerOps lower_ops, LoweringOptions options)
    : builder_(&builder),
      mapping_(&builder.mapping()),
      options_(options),
      blocks_(builder, std::move(lower_ops), options),
      overlaps_(builder.system().software.overlap.dp && mapping_->workload().trains() &&
                mapping_->settings.data_ways() > 1 && !options.scheduled && !options.unrolled) {}

std::vector<StageCode> StageLowering::run() {
  std::vector<StageCode> all;
  const bool scatters = mapping_->scatters();
  const bool ends_differ = overlaps_ && mapping_->overlaps_update();
  const std::vector<Stage>& stages = mapping_->stages;
  for (Count index = 0; index < std::ssize(stages); ++index) {
    const Bytes output = stages[index].output;
    const bool is_last = index + 1 == std::ssize(stages);
    StageCode& code =
        all.emplace_back(StageCode{.sent = scatters ? ceil_div(output, mapping_->settings.tp) : output});
    const Walk forward = walk_of(index, Phase::forward);
    const Bytes input = scatters && index > 0 ? stages[index - 1].output : Bytes();
    code.forward = stage_routine(forward, Phase::forward, input, false);
    if (mapping_->workload().decodes() && is_last) {
      // Each micro-batch's tokens are handed back by themselves.
      Thread last{"last stage"};
      last.call(code.forward);
      builder_->hand_back_tokens(last);
      code.forward = blocks_.add_routine(std::move(last));
    }
    code.first_forward = ends_differ ? stage_routine(forward, Phase::forward, input, true) : code.forward;
    if (!mapping_->workload().trains()) continue;
    const Walk backward = walk_of(index, Phase::backward);
    const Bytes gradient = scatters && !is_last ? output : Bytes();
    code.backward = stage_routine(backward, Phase::backward, gradient, false);
    code.last_backward = stage_routine(backward, Phase::backward, gradient, ends_differ);
    code.update = update_routine(index);
  }
  return all;
}

StageLowering::Walk StageLowering::walk_of(Count stage, Phase phase) const {
  const std::vector<Stage>& stages = mapping_->stages;
  const Count pp = mapping_->settings.pp;
  Walk walk{stages[stage].segments};
  if (overlaps_ && mapping_->settings.virtual_stages > 1) {
    if (stage >= pp) walk.before = stages[stage - pp].segments.back();
    if (stage + pp < std::ssize(stages)) walk.after = stages[stage + pp].segments.front();
  }
  if (phase == Phase::backward) {
    std::ranges::reverse(walk.segments);
    std::swap(walk.before, walk.after);
  }
  return walk;
}

const ReplicaTraffic& StageLowering::traffic_of(Segment segment) {
  segment.repeat = 1;
  const auto [traffic, is_new] = traffic_.try_emplace(segment);
  if (is_new) traffic->second = replica_traffic(*mapping_, segment);
  return traffic->second;
}

RoutineId StageLowering::segment_routine(Segment segment, Phase phase) {
  segment.repeat = 1;
  const auto [routine, is_new] = segments_.try_emplace({segment, phase});
  if (is_new) {
    const Block ops = extract(mapping_->graph, segment, phase);
    Thread thread{fmt::format("{} {}", ops.name, name_of(phase))};
    blocks_.add_ops(thread, ops);
    routine->second =
        blocks_.add_routine(std::move(thread), {}, phase == Phase::update ? none : segment.block);
  }
  return routine->second;
}

RoutineId StageLowering::stage_routine(const Walk& walk, Phase phase, Bytes received, bool ends_step) {
  const auto [routine, is_new] = stages_.try_emplace({walk, phase, received, ends_step});
  if (!is_new) return routine->second;
  Thread thread{fmt::format("stage {}", name_of(phase))};
  if (received)
    blocks_.add_exchanges(thread, {{Collective::all_gather, received, mapping_->settings.tp, 1}},
                          mapping_->coupled_axis());
  overlaps_ ? add_overlapped(thread, walk, phase, ends_step) : add_serial(thread, walk, phase);
  return routine->second = blocks_.add_routine(std::move(thread));
}

void StageLowering::add_serial(Thread& thread, const Walk& walk, Phase phase) {
  const auto around = [&](const Exchanges& gather, const Exchanges& scatter, const auto& add) {
    blocks_.add_exchanges(thread, gather, mapping_->coupled_axis());
    add();
    if (phase == Phase::backward) blocks_.add_exchanges(thread, scatter, mapping_->coupled_axis());
  };
  Block unrolled{.name = std::string(name_of(phase))};
  ReplicaTraffic of_all;
  for (const Segment& segment : walk.segments) {
    const ReplicaTraffic& traffic = traffic_of(segment);
    if (!options_.unrolled) {
      const RoutineId once = segment_routine(segment, phase);
      thread.repeat(segment.repeat,
                    [&] { around(traffic.gather, traffic.scatter, [&] { thread.call(once); }); });
      continue;
    }
    const Block ops = extract(mapping_->graph, segment, phase);
    for (Count layer = 0; layer < segment.repeat; ++layer) concatenate(unrolled, ops);
    merge(of_all.gather, traffic.gather, segment.repeat);
    merge(of_all.scatter, traffic.scatter, segment.repeat);
  }
  around(of_all.gather, of_all.scatter, [&] { blocks_.add_ops(thread, unrolled); });
}

/// While a layer runs, the weights of the next arrive, and the gradients of the one before leave.
void StageLowering::add_overlapped(Thread& thread, const Walk& walk, Phase phase, bool ends_step) {
  const bool backward = phase == Phase::backward;
  const Count passes = mapping_->settings.virtual_stages > 1 ? mapping_->settings.pp : 1;
  const auto add = [&](const Segment& segment, Count times, std::optional<Segment> before,
                       std::optional<Segment> after) {
    if (times <= 0) return;
    Exchanges exchanges;
    if (after) merge(exchanges, traffic_of(*after).gather);
    if (after && ends_step && !backward) merge(exchanges, traffic_of(*after).spread_weights, 1, passes);
    if (before && backward) merge(exchanges, traffic_of(*before).scatter);
    if (before && backward && ends_step) merge(exchanges, traffic_of(*before).sum_gradients, 1, passes);
    const RoutineId routine = blocks_.beside(segment_routine(segment, phase), exchanges, Role::weight);
    thread.repeat(times, [&] { thread.call(routine); });
  };
  const std::vector<Segment>& segments = walk.segments;
  if (!walk.before)
    blocks_.add_exchanges(thread, traffic_of(segments.front()).gather, mapping_->coupled_axis());
  for (auto segment = segments.begin(); segment != segments.end(); ++segment) {
    const std::optional<Segment> before = segment == segments.begin() ? walk.before : segment[-1];
    const std::optional<Segment> after = segment + 1 == segments.end() ? walk.after : segment[1];
    add(*segment, 1, before, segment->repeat > 1 ? *segment : after);
    add(*segment, segment->repeat - 2, *segment, *segment);
    add(*segment, segment->repeat > 1 ? 1 : 0, *segment, after);
  }
  if (!walk.after && backward)
    blocks_.add_exchanges(thread, traffic_of(segments.back()).scatter, mapping_->coupled_axis());
}

RoutineId StageLowering::update_routine(Count stage) {
  const std::vector<Segment>& segments = mapping_->stages[stage].segments;
  const bool overlapped = overlaps_ && mapping_->overlaps_update();
  const bool is_first_of_chip = overlapped && stage < mapping_->settings.pp;
  const auto [routine, is_new] = updates_.try_emplace({segments, is_first_of_chip});
  if (!is_new) return routine->second;
  ReplicaTraffic exposed;
  Thread replica{"optimiser"};
  for (const Segment& segment : segments) {
    // A chip's first layer has no neighbour to hide behind.
    const Count times = !overlapped                                       ? segment.repeat
                        : is_first_of_chip && &segment == segments.data() ? 1
                                                                          : 0;
    if (times > 0) merge(exposed.sum_gradients, traffic_of(segment).sum_gradients, times);
    if (times > 0) merge(exposed.spread_weights, traffic_of(segment).spread_weights, times);
    if (options_.unrolled) {
      const Block ops = extract(mapping_->graph, segment, Phase::update);
      for (Count layer = 0; layer < segment.repeat; ++layer) blocks_.add_ops(replica, ops);
      continue;
    }
    const RoutineId once = segment_routine(segment, Phase::update);
    replica.repeat(segment.repeat, [&] { replica.call(once); });
  }
  Thread thread{"weight update"};
  blocks_.add_exchanges(thread, exposed.sum_gradients, mapping_->data_axis());
  thread.call(blocks_.add_routine(std::move(replica), {mapping_->data_axis()}));
  blocks_.add_exchanges(thread, exposed.spread_weights, mapping_->data_axis());
  return routine->second = blocks_.add_routine(std::move(thread));
}

}  // namespace dfsim
