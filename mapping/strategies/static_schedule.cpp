// Groq: the compiler fixes the cycle of every operation, and the event core confirms that nothing waits.
#include <algorithm>
#include <set>
#include <utility>

#include "graph/ir/dependencies.h"

#include "mapping/lowering/schedule.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"

#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

enum ChipSlice : std::uint8_t { matrix_slice, vector_slice, memory_slice, slice_count };

/// A list scheduler. Of the operators whose inputs have a time, it takes the one with the longest way to the
/// end, and gives it the first cycle at which its inputs, its slice and the memory slices are all free.
class ListScheduler {
 public:
  ListScheduler(ProgramBuilder& builder, const Block& ops)
      : builder_(builder),

        ops_(ops),
        edges_(dependencies(ops)),
        inputs_(ops.ops.size()),
        outputs_(ops.ops.size()),
        ends_(ops.ops.size()) {
    routine_ = {.name = ops.name + " schedule",
                .axes = {builder.mapping().tensor_axis()},
                .threads = {{"matrix slices"}, {"vector slices"}, {"memory slices"}},
                .scheduled = true};
    for (const Dependency& edge : edges_) {
      const QueueId queue = routine_.add_queue({ops.tensors[edge.access.tensor].name});
      outputs_[edge.producer].push_back(queue);
      inputs_[edge.consumer].push_back(queue);
    }
    const Extractor part(ops);
    double prefetched = 0;
    for (std::size_t op = 0; op < ops.ops.size(); ++op) {
      std::optional<ResourceId> unit;
      if (slice_of(op) == vector_slice) unit = builder.resource({.name = "vector slices"});
      kernels_.push_back(builder.scheduled_kernel(part(op, op + 1), unit, &prefetched));
    }
  }

  RoutineId run() && {
    std::vector<double> lengths;
    lengths.reserve(kernels_.size());
    for (const auto& kernel : kernels_) lengths.push_back(real(task(kernel.work).time.total()));
    const std::vector<double> urgency = path_to_end(ops_, lengths);
    std::set<std::pair<double, int>> ready;
    std::vector<std::size_t> missing;
    for (int op = 0; op < std::ssize(kernels_); ++op) {
      if (missing.emplace_back(inputs_[op].size()) == 0) ready.emplace(-urgency[op], op);
    }
    while (!ready.empty()) {
      const int op = ready.extract(ready.begin()).value().second;
      place(op);
      for (const QueueId edge : outputs_[op]) {
        if (const int next = edges_[edge].consumer; --missing[next] == 0) ready.emplace(-urgency[next], next);
      }
    }
    return builder_.add(std::move(routine_));
  }

 private:
  const Task& task(TaskId id) const { return builder_.program().tasks[id]; }
  ChipSlice slice_of(std::size_t op) const {
    return ops_.ops[op].products.empty() ? vector_slice : matrix_slice;
  }

  void place(int op) {
    const auto [work, operands] = kernels_[op];
    const ChipSlice slice = slice_of(op);
    Ticks start = std::max(free_[slice], free_[memory_slice]);
    if (!builder_.mapping().settings.enables("overlap-slices")) start = std::ranges::max(free_);
    for (const QueueId edge : inputs_[op]) start = std::max(start, ends_[edges_[edge].producer]);
    start = on_next_cycle(start, builder_.system().clock);
    ends_[op] = start + task(work).launch.total() + task(work).time.total();

    Thread& thread = routine_.threads[slice];
    thread.idle(start - std::exchange(free_[slice], ends_[op]));
    for (const QueueId edge : inputs_[op]) thread.receive(edge);
    thread.work(work);
    for (const QueueId edge : outputs_[op]) thread.signal(edge);
    routine_.threads[memory_slice].idle(
        start - std::exchange(free_[memory_slice], start + task(operands).time.total()));
    routine_.threads[memory_slice].work(operands);
  }

  ProgramBuilder& builder_;

  const Block& ops_;
  std::vector<Dependency> edges_;  ///< Each has the queue of its number.
  std::vector<std::vector<QueueId>> inputs_;
  std::vector<std::vector<QueueId>> outputs_;
  std::vector<ProgramBuilder::ScheduledKernel> kernels_;
  std::vector<Ticks> ends_;
  std::array<Ticks, slice_count> free_{};
  Routine routine_;
};

std::vector<Knob> static_knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all =
      usual_knobs(job, settings, {.chunk = settings.pp > 1 ? job.system.compiler.tile_tokens : 0});
  drop_knobs(all, {"algorithm", "chunks", "virtual_stages"});
  return all;
}

StepRoutines list_schedule(ProgramBuilder& builder) {
  builder.queue_on_links();
  builder.keep_chips_in_step();
  const auto lower_ops = [&](Thread& thread, const Block& ops) {
    thread.call(ListScheduler(builder, ops).run());
  };
  return schedule_pipeline(builder, StageLowering(builder, lower_ops, {.scheduled = true}).run(), true);
}

}  // namespace

Strategy static_strategy() {
  return {.name = "static",
          .description = "Groq: a fixed cycle for every operation and link, in stages cut inside layers",
          .layout = {.grain = Layout::Grain::column},
          .serial_layers = true,
          .knobs = static_knobs,
          .passes = passes::usual(),
          .optimisations = {"scatter", "overlap-slices"},
          .lower = list_schedule};
}

}  // namespace dfsim
