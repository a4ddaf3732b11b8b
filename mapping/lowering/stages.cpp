#include "mapping/lowering/stages.h"

#include <fmt/format.h>

#include <algorithm>

#include "mapping/passes/extract.h"

namespace dfsim {

StageLowering::StageLowering(ProgramBuilder& builder, LowerOps lower_ops, Options options)
    : builder_(&builder),
      mapping_(&builder.mapping()),
      lower_ops_(std::move(lower_ops)),
      options_(options),
      collectives_(builder, options.scheduled) {}

std::vector<StageCode> StageLowering::run() {
  std::vector<StageCode> code;
  const bool scatters = mapping_->scatters();
  const std::vector<Stage>& stages = mapping_->stages;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    const Stage& stage = stages[index];
    const Bytes input = scatters && index > 0 ? stages[index - 1].output : Bytes();
    code.push_back({.forward = stage_routine(stage, Phase::forward, input),
                    .sent = scatters ? ceil_div(stage.output, mapping_->settings.tp) : stage.output});
    if (mapping_->workload().decodes() && index + 1 == stages.size()) {
      // Each micro-batch's tokens are handed back by themselves.
      Thread last{"last stage"};
      last.call(code.back().forward);
      builder_->hand_back_tokens(last);
      code.back().forward = add_routine(std::move(last));
    }
    if (!mapping_->workload().trains()) continue;
    code.back().backward =
        stage_routine(stage, Phase::backward, scatters && index + 1 < stages.size() ? stage.output : Bytes());
    code.back().update = update_routine(stage);
  }
  return code;
}

RoutineId StageLowering::add_routine(Thread thread, std::vector<CopyAxis> axes, int block) {
  Routine routine{
      .name = thread.name, .axes = std::move(axes), .scheduled = options_.scheduled, .block = block};
  routine.threads.push_back(std::move(thread));
  return builder_->add(std::move(routine));
}

void StageLowering::in_step(Thread& thread, const std::function<void(Thread&)>& add) {
  if (mapping_->expert_axis().count == 1) return add(thread);
  Thread each{thread.name + " of a replica"};
  add(each);
  thread.call(add_routine(std::move(each), {mapping_->expert_axis()}));
}

void StageLowering::add_ops(Thread& thread, const Block& ops) {
  const Extractor part(ops);
  const auto bytes_of = [&](const Op& op) {
    return size_of(op.elements, ops.tensors[op.reads[0].tensor].format);
  };
  const auto add_range = [&](Thread& own, std::size_t first, std::size_t last) {
    for (std::size_t index = first; index <= last; ++index) {
      if (index < last && ops.ops[index].kind != OpKind::collective) continue;
      if (index > first) lower_ops_(own, index - first == ops.ops.size() ? ops : part(first, index));
      first = index + 1;
      if (index < last)
        collectives_.run(own, ops.ops[index].collective, bytes_of(ops.ops[index]), mapping_->tensor_axis());
    }
  };
  if (ops.ops.empty() || ops.ops.front().phase == Phase::update) return add_range(thread, 0, ops.ops.size());
  const auto exchanges = [](const Op& op) {
    return op.kind == OpKind::collective && op.collective == Collective::all_to_all;
  };
  for (std::size_t first = 0; first < ops.ops.size();) {
    const std::size_t last =
        std::find_if(ops.ops.begin() + static_cast<Count>(first), ops.ops.end(), exchanges) - ops.ops.begin();
    if (last > first) in_step(thread, [&](Thread& own) { add_range(own, first, last); });
    if (last < ops.ops.size())
      collectives_.run(thread, Collective::all_to_all, bytes_of(ops.ops[last]), mapping_->expert_axis(),
                       mapping_->tensor_axis());
    first = last + 1;
  }
}

RoutineId StageLowering::segment_routine(Segment segment, Phase phase) {
  segment.repeat = 1;
  const auto [routine, is_new] = segments_.try_emplace({segment, phase});
  if (is_new) {
    const Block ops = extract(mapping_->graph, segment, phase);
    Thread thread{fmt::format("{} {}", ops.name, name_of(phase))};
    add_ops(thread, ops);
    routine->second = add_routine(std::move(thread), {}, phase == Phase::update ? none : segment.block);
  }
  return routine->second;
}

RoutineId StageLowering::stage_routine(const Stage& stage, Phase phase, Bytes received) {
  const auto [routine, is_new] = stages_.try_emplace({stage.segments, phase, received});
  if (!is_new) return routine->second;
  Thread thread{fmt::format("stage {}", name_of(phase))};
  if (received)
    in_step(thread, [&](Thread& own) {
      collectives_.run(own, Collective::all_gather, received, mapping_->tensor_axis());
    });
  std::vector<Segment> segments = stage.segments;
  if (phase == Phase::backward) std::ranges::reverse(segments);
  Block unrolled{.name = std::string(name_of(phase))};
  for (const Segment& segment : segments) {
    if (!options_.unrolled || phase == Phase::update) {
      const RoutineId once = segment_routine(segment, phase);
      thread.repeat(segment.repeat, [&] { thread.call(once); });
      continue;
    }
    const Block ops = extract(mapping_->graph, segment, phase);
    for (Count layer = 0; layer < segment.repeat; ++layer) concatenate(unrolled, ops);
  }
  add_ops(thread, unrolled);
  return routine->second = add_routine(std::move(thread));
}

RoutineId StageLowering::update_routine(const Stage& stage) {
  const Settings& settings = mapping_->settings;
  const auto [routine, is_new] = updates_.try_emplace(stage.segments);
  if (!is_new) return routine->second;
  std::map<std::pair<Role, bool>, Bytes> stored;
  for (const Segment& segment : stage.segments) {
    for (const Tensor& tensor : extract(mapping_->graph, segment, Phase::update).tensors) {
      const bool apart = tensor.of_experts && mapping_->expert_axis().count > 1;
      if (!tensor.tied) stored[{tensor.role, apart}] += tensor.bytes() * segment.repeat;
    }
  }
  Thread replica{"optimiser"};
  replica.call(stage_routine(stage, Phase::update, {}));
  const RoutineId optimiser = add_routine(std::move(replica), {mapping_->data_axis()});

  Thread thread{"weight update"};
  const bool summed_by_memory = mapping_->system().applies_updates(settings.weights_in);
  const bool sharded = settings.optimizer != OptimizerPlace::resident;
  const auto over_replicas = [&](Collective kind, Role role) {
    if (summed_by_memory) return;
    collectives_.run(thread, kind, stored[{role, false}], mapping_->data_axis(), mapping_->tensor_axis());
    const Bytes experts = stored[{role, true}];
    if (experts && mapping_->group_axis().count > 1)
      in_step(thread, [&](Thread& own) {
        collectives_.run(own, kind, experts, mapping_->group_axis(), mapping_->tensor_axis());
      });
  };
  over_replicas(sharded ? Collective::reduce_scatter : Collective::all_reduce, Role::gradient);
  thread.call(optimiser);
  if (sharded) over_replicas(Collective::all_gather, Role::weight);
  return routine->second = add_routine(std::move(thread));
}

StageLowering::LowerOps kernel_by_kernel(ProgramBuilder& builder, KernelRules rules) {
  return [&builder, rules = std::move(rules)](Thread& thread, const Block& ops) {
    const Mapping& mapping = builder.mapping();
    const Extractor part(ops);
    const bool from_host = mapping.settings.dispatch == Dispatch::host;
    Routine routine{.name = ops.name + " kernels", .axes = {mapping.tensor_axis()}};
    const QueueId launched =
        from_host
            ? routine.add_queue({"launched kernels", unbounded, mapping.system().host.runs_ahead ? 1 : 0})
            : none;
    Thread device{"device"};
    Thread host{"host"};
    for (std::size_t first = 0, last = 1; first < ops.ops.size(); first = last++) {
      while (rules.fuses && last < ops.ops.size() && rules.fuses(ops.ops[last - 1], ops.ops[last])) ++last;
      if (from_host) {
        builder.dispatch(host);
        host.signal(launched);
        device.receive(launched);
      }
      const Block kernel = part(first, last);
      if (const RoutineId own = rules.routine_of ? rules.routine_of(kernel) : none; own != none) {
        builder.start_kernel(device);
        device.call(own);
      } else {
        device.work(builder.kernel(kernel));
      }
    }
    routine.threads.push_back(std::move(device));
    if (from_host) routine.threads.push_back(std::move(host));
    thread.call(builder.add(std::move(routine)));
  };
}

}  // namespace dfsim
