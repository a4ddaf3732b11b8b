// SambaNova: the graph is cut into sections. Each is a spatial pipeline that is loaded in place of the one
// before, and they meet in off-chip memory.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/ir/dependencies.h"
#include "mapping/choice/knobs.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/allocate.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/sections/cut_sections.h"

namespace dfsim {
namespace {

/// Builds one section: a lane for each operator, and lanes that feed and drain them.
class SectionBuilder {
 public:
  SectionBuilder(Machine& machine, const SectionRules& rules, const Block& ops)
      : machine_(machine),
        program_(machine.program()),
        rules_(rules),
        ops_(ops),
        inputs_(ops.ops.size()),
        outputs_(ops.ops.size()) {
    const std::string& first = ops.ops.front().name;
    routine_ = {.name = ops.name + "." + (ops.ops.size() == 1 ? first : first + " to " + ops.ops.back().name),
                .axes = {machine.plan().tensor_axis()}};
  }

  RoutineId build() {
    for (const Dependency& edge : dependencies(ops_)) {
      // A buffer is deep enough for the slices that are on a longer way to the same operator.
      const Count longest = machine_.plan().optimisations.deep_buffers ? edge.consumer - edge.producer : 0;
      const QueueId queue = routine_.add_queue({ops_.tensors[edge.access.tensor].name, 1 + longest});
      outputs_[edge.producer].push_back(queue);
      inputs_[edge.consumer].push_back(queue);
    }
    add_memory_lanes();
    add_operator_lanes(allocate());
    return program_.add(std::move(routine_));
  }

  Count memory_units() const { return memory_units_; }

 private:
  std::vector<Count> allocate() const {
    const CostModel& costs = machine_.costs();
    std::vector<ScalingCurve> curves;
    curves.reserve(ops_.ops.size());
    std::vector<KernelDemand> demands;
    for (const Op& op : ops_.ops) {
      const auto time_on = [&](Count pes) { return costs.total(costs.of(ops_, op, pes)); };
      const Count most = std::min(rules_.compute_budget(), machine_.system().compiler.max_kernel_pes);
      demands.push_back({&curves.emplace_back(time_on, rules_.least_compute_units(op), most)});
    }
    return (machine_.plan().optimisations.evens_pace ? allocate_evenly : allocate_equally)(
        demands, rules_.compute_budget());
  }

  void add_operator_lanes(const std::vector<Count>& pes) {
    std::vector<bool> is_buffered(ops_.tensors.size());
    Count first_unit = 0;
    for (std::size_t index = 0; index < ops_.ops.size(); ++index) {
      const Op& op = ops_.ops[index];
      Task task = machine_.placed(ops_, {&op}, pes[index], rules_.slices());
      const Ticks interval = op.phase == Phase::update ? 0 : to_ticks(rules_.slice_interval());
      task.time.parts[index_of(Cause::latency)] += std::max<Ticks>(interval - task.time.total(), 0);
      // The mesh between units is not the limit here, so they are handed out in a line.
      Resource units = machine_.region(task.name, {first_unit, 0, pes[index], 1});
      units.section = static_cast<RoutineId>(program_.routines.size());
      units.memory_units = rules_.memory_units(ops_, op, is_buffered);
      for (const auto* accesses : {&op.reads, &op.writes}) {
        for (const Access& access : *accesses) is_buffered[access.tensor] = true;
      }
      memory_units_ += units.memory_units;
      first_unit += pes[index];
      task.pes = pes[index];
      task.resource = program_.add(std::move(units));

      Lane lane{task.name};
      const TaskId id = program_.add(std::move(task));
      lane.repeat(rules_.slices(), [&] {
        for (const QueueId queue : inputs_[index]) lane.receive(queue);
        lane.work(id);
        for (const QueueId queue : outputs_[index]) lane.signal(queue);
      });
      routine_.lanes.push_back(std::move(lane));
    }
  }

  /// The traffic of weights that stay for the whole section, or of everything else.
  std::map<TierId, Traffic> traffic(bool kept) const {
    Block part = ops_;
    for (Op& op : part.ops) {
      const auto is_other = [&](const Access& access) {
        const bool weight = ops_.role(access) == Role::weight || ops_.role(access) == Role::gradient;
        return (weight && rules_.keeps_weights() && op.phase != Phase::update) != kept;
      };
      std::erase_if(op.reads, is_other);
      std::erase_if(op.writes, is_other);
    }
    return machine_.traffic(part, false);
  }

  void move(Lane& lane, const std::map<TierId, Traffic>& traffic, bool writes, Count slices) {
    for (const auto& [tier, moved] : traffic) {
      const Bytes bytes(static_cast<Wide>(std::ceil((writes ? moved.written : moved.read) / real(slices))));
      if (bytes)
        lane.send(program_.add(machine_.memory_route(tier, bytes, writes).deliver().done()), Until::left);
    }
  }

  void add_memory_lanes() {
    const std::map<TierId, Traffic> kept = traffic(true);
    const std::map<TierId, Traffic> streamed = traffic(false);
    std::vector<QueueId> fed;
    std::vector<QueueId> drained;
    for (std::size_t op = 0; op < ops_.ops.size(); ++op) {
      if (inputs_[op].empty())
        fed.push_back(
            inputs_[op].emplace_back(routine_.add_queue({"loaded slices", std::ssize(ops_.ops) + 1})));
      if (outputs_[op].empty())
        drained.push_back(
            outputs_[op].emplace_back(routine_.add_queue({"finished slices", std::ssize(ops_.ops) + 1})));
    }
    Lane loads{"loads"};
    move(loads, kept, false, 1);
    loads.repeat(rules_.slices(), [&] {
      move(loads, streamed, false, rules_.slices());
      for (const QueueId queue : fed) loads.signal(queue);
    });
    Lane stores{"stores"};
    stores.repeat(rules_.slices(), [&] {
      for (const QueueId queue : drained) stores.receive(queue);
      move(stores, streamed, true, rules_.slices());
    });
    move(stores, kept, true, 1);
    routine_.lanes = {std::move(loads), std::move(stores)};
  }

  Machine& machine_;
  Program& program_;
  const SectionRules& rules_;
  const Block& ops_;
  std::vector<std::vector<QueueId>> inputs_;
  std::vector<std::vector<QueueId>> outputs_;
  Routine routine_;
  Count memory_units_ = 0;
};

/// Equal for sections that do the same, as they do layer after layer.
std::string signature(const Block& section) {
  std::string text = section.name;
  for (const Op& op : section.ops) {
    fmt::format_to(std::back_inserter(text), "|{} {} {}", op.name, op.model_flops().value(),
                   static_cast<float>(op.share));
    for (const Access& read : op.reads) fmt::format_to(std::back_inserter(text), " {}", read.elements);
    for (const Access& write : op.writes) text += section.tensors[write.tensor].escapes ? '!' : '.';
  }
  return text;
}

/// Every shard must fit, which the graph's blocks show without being unrolled.
void check_shards(Plan& plan) {
  const SectionRules rules(plan);
  for (Block block : plan.graph.blocks) {
    std::erase_if(block.ops, [](const Op& op) { return op.kind == OpKind::collective; });
    rules.cut(block);
  }
}

void load_sections(Plan& plan) {
  Machine machine(plan);
  const SectionRules rules(plan);
  std::map<std::string, RoutineId> built;
  Count most_memory_units = 0;
  const auto lower_ops = [&](Lane& lane, const Block& ops) {
    for (const Block& section : rules.cut(ops)) {
      const auto [routine, is_new] = built.try_emplace(signature(section));
      if (is_new) {
        SectionBuilder builder(machine, rules, section);
        routine->second = builder.build();
        most_memory_units = std::max(most_memory_units, builder.memory_units());
      }
      machine.run_section(lane, routine->second);
      ++plan.sections;
    }
  };
  const std::vector<StageCode> code =
      StageLowering(machine, lower_ops, {.unrolled = plan.settings.level == Level::o3}).run();
  const Placement& place = plan.settings.place;
  if (place.weights != sram && place.activations != sram &&
      (place.kv != sram || plan.workload().cache_tokens == 0)) {
    const Bytes unit = plan.system().pe.memory - plan.system().pe.reserved;
    plan.program.residents.push_back(
        {0, sram, "buffers of the largest section", unit * std::min(most_memory_units, plan.system().pes())});
  }
  schedule_pipeline(machine, code);
}

std::vector<Knob> section_knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all =
      usual_knobs(job, settings, {.weights_on_chip = false, .activations_on_chip = false});
  all.push_back({"level", {"O1"}});
  return all;
}

}  // namespace

Strategy sections_strategy() {
  Strategy strategy{
      .name = "sections",
      .description = "SambaNova: spatial sections that load in turn and meet in off-chip memory",
      .serial_layers = true,
      .knobs = section_knobs,
      .deciding = passes::usual(),
      .lowering = {switch_on<&Optimisations::evens_pace>("even-pace"),
                   switch_on<&Optimisations::deep_buffers>("deepen-buffers"),
                   {"load-sections", load_sections}}};
  strategy.deciding.push_back({"check-shards", check_shards});
  return strategy;
}

}  // namespace dfsim
