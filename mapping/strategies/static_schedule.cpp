// Groq: the compiler fixes the cycle of every operation, and the event core confirms that nothing waits.
#include <algorithm>
#include <set>
#include <utility>

#include "graph/ir/dependencies.h"
#include "mapping/choice/knobs.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"
#include "mapping/program/analysis.h"
#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

enum ChipSlice : std::uint8_t { matrix_slice, vector_slice, memory_slice, slice_count };

/// A list scheduler. Of the operators whose inputs have a time, it takes the one with the longest way to the
/// end, and gives it the first cycle at which its inputs, its slice and the memory slices are all free.
class ListScheduler {
 public:
  ListScheduler(Machine& machine, const Block& ops)
      : machine_(machine),
        program_(machine.program()),
        ops_(ops),
        edges_(dependencies(ops)),
        inputs_(ops.ops.size()),
        outputs_(ops.ops.size()),
        ends_(ops.ops.size()) {
    routine_ = {.name = ops.name + " schedule",
                .axes = {machine.plan().tensor_axis()},
                .lanes = {{"matrix slices"}, {"vector slices"}, {"memory slices"}},
                .scheduled = true};
    for (const Dependency& edge : edges_) {
      const QueueId queue = routine_.add_queue({ops.tensors[edge.access.tensor].name});
      outputs_[edge.producer].push_back(queue);
      inputs_[edge.consumer].push_back(queue);
    }
    const Extractor part(ops);
    for (std::size_t op = 0; op < ops.ops.size(); ++op) tasks_.push_back(machine.kernel(part(op, op + 1)));
  }

  RoutineId run() && {
    std::vector<double> lengths;
    lengths.reserve(tasks_.size());
    for (const Task& task : tasks_) lengths.push_back(real(task.time.total()));
    const std::vector<double> urgency = path_to_end(ops_, lengths);
    std::set<std::pair<double, int>> ready;
    std::vector<std::size_t> missing;
    for (int op = 0; op < std::ssize(tasks_); ++op) {
      if (missing.emplace_back(inputs_[op].size()) == 0) ready.emplace(-urgency[op], op);
    }
    while (!ready.empty()) {
      const int op = ready.extract(ready.begin()).value().second;
      place(op);
      for (const QueueId edge : outputs_[op]) {
        if (const int next = edges_[edge].consumer; --missing[next] == 0) ready.emplace(-urgency[next], next);
      }
    }
    return program_.add(std::move(routine_));
  }

 private:
  /// A schedule cannot wait for off-chip memory, so it sets the time for that aside beforehand.
  void reserve_streams(Task& task) const {
    Ticks streaming = 0;
    for (const TransferId id : std::exchange(task.streams, {})) {
      const Transfer& stream = program_.transfers[id];
      streaming += uncontended_time(stream);
      for (const Hop& hop : stream.hops) {
        if (hop.resource != none) task.reserved_bytes.emplace_back(hop.resource, stream.bytes.real());
      }
    }
    if (streaming > task.time.total()) task.time = TimeByCause::of(Cause::memory, streaming);
  }

  void place(int op) {
    Task& task = tasks_[op];
    reserve_streams(task);
    const ChipSlice slice = ops_.ops[op].products.empty() ? vector_slice : matrix_slice;
    const Bandwidth sram_bandwidth = machine_.system().bandwidth(sram);
    const Ticks reading = task.reserved_bytes.empty()
                              ? to_ticks(Seconds(task.sram_bytes / sram_bandwidth.real()))
                              : task.time.total();
    const Task access{.name = task.name + ".operands",
                      .kind = "memory",
                      .resource = machine_.resource(
                          {.name = "memory slices", .cause = Cause::memory, .peak = sram_bandwidth}),
                      .time = TimeByCause::of(Cause::memory, std::min(reading, task.time.total())),
                      .sram_bytes = std::exchange(task.sram_bytes, 0)};
    if (slice == vector_slice) task.resource = machine_.resource({.name = "vector slices"});

    Ticks start = std::max(free_[slice], free_[memory_slice]);
    if (!machine_.plan().optimisations.overlaps) start = std::ranges::max(free_);
    for (const QueueId edge : inputs_[op]) start = std::max(start, ends_[edges_[edge].producer]);
    start = on_next_cycle(start, machine_.system().clock);
    ends_[op] = start + task.launch.total() + task.time.total();

    Lane& lane = routine_.lanes[slice];
    lane.idle(start - std::exchange(free_[slice], ends_[op]));
    for (const QueueId edge : inputs_[op]) lane.receive(edge);
    lane.work(program_.add(task));
    for (const QueueId edge : outputs_[op]) lane.signal(edge);
    routine_.lanes[memory_slice].idle(start -
                                      std::exchange(free_[memory_slice], start + access.time.total()));
    routine_.lanes[memory_slice].work(program_.add(access));
  }

  Machine& machine_;
  Program& program_;
  const Block& ops_;
  std::vector<Dependency> edges_;  ///< Each has the queue of its number.
  std::vector<std::vector<QueueId>> inputs_;
  std::vector<std::vector<QueueId>> outputs_;
  std::vector<Task> tasks_;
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

void list_schedule(Plan& plan) {
  Machine machine(plan, true);
  machine.keep_chips_in_step();
  const auto lower_ops = [&](Lane& lane, const Block& ops) { lane.call(ListScheduler(machine, ops).run()); };
  schedule_pipeline(machine, StageLowering(machine, lower_ops, {.scheduled = true}).run(), true);
}

}  // namespace

Strategy static_strategy() {
  return {
      .name = "static",
      .description = "Groq: a fixed cycle for every operation and link, in stages cut inside layers",
      .layout = {.grain = Layout::Grain::column},
      .serial_layers = true,
      .knobs = static_knobs,
      .deciding = passes::usual(),
      .lowering = {switch_on<&Optimisations::overlaps>("overlap-slices"), {"list-schedule", list_schedule}}};
}

}  // namespace dfsim
