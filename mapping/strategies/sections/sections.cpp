// SambaNova: the graph is cut into sections. Each is a spatial pipeline that is loaded in place of the one
// before, and they meet in off-chip memory.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/ir/dependencies.h"

#include "mapping/lowering/schedule.h"
#include "mapping/passes/allocate.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/sections/cut_sections.h"

namespace dfsim {
namespace {

/// Builds one section: a thread for each operator, and threads that feed and drain them.
class SectionBuilder {
 public:
  SectionBuilder(ProgramBuilder& builder, const SectionRules& rules, const Block& ops)
      : builder_(builder),

        rules_(rules),
        ops_(ops),
        inputs_(ops.ops.size()),
        outputs_(ops.ops.size()) {
    const std::string& first = ops.ops.front().name;
    routine_ = {.name = ops.name + "." + (ops.ops.size() == 1 ? first : first + " to " + ops.ops.back().name),
                .axes = {builder.mapping().tensor_axis()}};
  }

  RoutineId build() {
    for (const Dependency& edge : dependencies(ops_)) {
      // A buffer is deep enough for the slices that are on a longer way to the same operator.
      const Count longest =
          builder_.mapping().settings.enables("deepen-buffers") ? edge.consumer - edge.producer : 0;
      const QueueId queue = routine_.add_queue({ops_.tensors[edge.access.tensor].name, 1 + longest});
      outputs_[edge.producer].push_back(queue);
      inputs_[edge.consumer].push_back(queue);
    }
    add_memory_threads();
    add_operator_threads(allocate());
    return builder_.add(std::move(routine_));
  }

  Count memory_units() const { return memory_units_; }

 private:
  std::vector<Count> allocate() const {
    const CostModel& costs = builder_.costs();
    std::vector<ScalingCurve> curves;
    curves.reserve(ops_.ops.size());
    std::vector<KernelDemand> demands;
    for (const Op& op : ops_.ops) {
      const auto time_on = [&](Count pes) { return costs.total(costs.of(ops_, op, pes)); };
      demands.push_back(
          {&curves.emplace_back(time_on, rules_.least_compute_units(op), rules_.most_compute_units())});
    }
    return (builder_.mapping().settings.enables("even-pace") ? allocate_evenly : allocate_equally)(
        demands, rules_.compute_budget());
  }

  void add_operator_threads(const std::vector<Count>& pes) {
    std::vector<bool> is_buffered(ops_.tensors.size());
    Count first_unit = 0;
    for (std::size_t index = 0; index < ops_.ops.size(); ++index) {
      const Op& op = ops_.ops[index];
      const std::string name = ops_.name + "." + op.name;
      // The mesh between units is not the limit here, so they are handed out in a line.
      Resource units = builder_.pe_group(name, {first_unit, 0, pes[index], 1});
      units.section = static_cast<RoutineId>(builder_.program().routines.size());
      units.memory_units = rules_.memory_units(ops_, op, is_buffered);
      for (const auto* accesses : {&op.reads, &op.writes}) {
        for (const Access& access : *accesses) is_buffered[access.tensor] = true;
      }
      memory_units_ += units.memory_units;
      first_unit += pes[index];
      const TaskId id =
          builder_.placed({.block = &ops_,
                           .ops = {&op},
                           .pes = pes[index],
                           .slices = rules_.slices(),
                           .section_tokens = op.phase == Phase::update ? 0 : rules_.serial_tokens()},
                          builder_.add(std::move(units)));
      Thread thread{name};
      thread.repeat(rules_.slices(), [&] {
        for (const QueueId queue : inputs_[index]) thread.receive(queue);
        thread.work(id);
        for (const QueueId queue : outputs_[index]) thread.signal(queue);
      });
      routine_.threads.push_back(std::move(thread));
    }
  }

  /// The traffic of weights that stay for the whole section, or of everything else.
  MemoryTraffic traffic(bool kept) const {
    Block part = ops_;
    for (Op& op : part.ops) {
      const auto is_other = [&](const Access& access) {
        const bool weight = ops_.role(access) == Role::weight || ops_.role(access) == Role::gradient;
        return (weight && rules_.keeps_weights() && op.phase != Phase::update) != kept;
      };
      std::erase_if(op.reads, is_other);
      std::erase_if(op.writes, is_other);
    }
    return traffic_of(builder_.mapping(), part, all_ops(part), Operands::streamed);
  }

  void move(Thread& thread, const MemoryTraffic& traffic, bool writes, Count slices) {
    for (const auto& [tier, moved] : traffic) {
      const Bytes bytes(static_cast<Wide>(std::ceil((writes ? moved.written : moved.read) / real(slices))));
      if (bytes)
        thread.send(builder_.add(builder_.memory_route(tier, bytes, writes).deliver().done()), Until::left);
    }
  }

  void add_memory_threads() {
    const MemoryTraffic kept = traffic(true);
    const MemoryTraffic streamed = traffic(false);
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
    Thread loads{"loads"};
    move(loads, kept, false, 1);
    loads.repeat(rules_.slices(), [&] {
      move(loads, streamed, false, rules_.slices());
      for (const QueueId queue : fed) loads.signal(queue);
    });
    Thread stores{"stores"};
    stores.repeat(rules_.slices(), [&] {
      for (const QueueId queue : drained) stores.receive(queue);
      move(stores, streamed, true, rules_.slices());
    });
    move(stores, kept, true, 1);
    routine_.threads = {std::move(loads), std::move(stores)};
  }

  ProgramBuilder& builder_;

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
void check_shards(Mapping& mapping) {
  const SectionRules rules(mapping);
  for (Block block : mapping.graph.blocks) {
    std::erase_if(block.ops, [](const Op& op) { return op.kind == OpKind::collective; });
    rules.cut(block);
  }
}

StepRoutines load_sections(ProgramBuilder& builder) {
  const Mapping& mapping = builder.mapping();
  Count loads = 0;
  const SectionRules rules(mapping);
  std::map<std::string, RoutineId> built;
  Count most_memory_units = 0;
  const auto lower_ops = [&](Thread& thread, const Block& ops) {
    for (const Block& section : rules.cut(ops)) {
      const auto [routine, is_new] = built.try_emplace(signature(section));
      if (is_new) {
        SectionBuilder made(builder, rules, section);
        routine->second = made.build();
        most_memory_units = std::max(most_memory_units, made.memory_units());
      }
      builder.run_section(thread, routine->second);
      ++loads;
    }
  };
  const std::vector<StageCode> code =
      StageLowering(builder, lower_ops,
                    {.unrolled = mapping.options<SectionOptions>().level == Level::o3, .fuses_ranges = true})
          .run();
  const Settings& settings = mapping.settings;
  if (settings.weights_in != sram && settings.activations_in != sram &&
      (settings.cache_in != sram || !mapping.workload().has_cache())) {
    const Bytes unit = mapping.system().pe.memory - mapping.system().pe.reserved;
    builder.add(
        Resident{0, sram, "buffers of the largest section",
                 std::min(unit * most_memory_units, mapping.system().capacity(sram) - mapping.kept.total)});
  }
  StepRoutines step = schedule_pipeline(builder, code);
  step.sections = loads;
  return step;
}

std::any read_section_options(Reader& in, const Settings& /*shared*/) {
  return SectionOptions{in.choice_or("level", Level::o1)};
}

std::vector<Knob> section_knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all = usual_knobs(job, settings, {.prefers_sram = false});
  all.push_back({"level", values_for(&SectionOptions::level, {Level::o1}),
                 values_for(&SectionOptions::level, {Level::o1, Level::o3, Level::o0})});
  return all;
}

}  // namespace

Strategy sections_strategy() {
  std::vector<Pass> all = passes::usual();
  all.push_back({"check-shards", check_shards});
  return {.name = "sections",
          .description = "SambaNova: spatial sections that load in turn and meet in off-chip memory",
          .serial_layers = true,
          .keys = {{"level", types::choice<Level>(), "",
                    "A section an operator, a section a module, or the whole graph cut by capacity"}},
          .read_options = read_section_options,
          .knobs = section_knobs,
          .passes = all,
          .optimisations = {"scatter", "overlap-update", "even-pace", "deepen-buffers"},
          .lower = load_sections};
}

}  // namespace dfsim
