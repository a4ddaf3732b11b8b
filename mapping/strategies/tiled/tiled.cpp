// Tenstorrent: one operator at a time. Products with weights are played core by core over the NoC; attention
// and element-wise operators, which the cores do independently, as kernels on all of them.
#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"
#include "graph/block_builder.h"
#include "mapping/knobs.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"
#include "mapping/passes/schedule.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/tiled/multicast_matmul.h"

namespace dfsim {
namespace {

constexpr Count most_cores = 4096;

bool runs_core_by_core(const Op& op) {
  return op.kind == OpKind::matmul && op.products[0].batch == 1 && op.products[0].weighted;
}

std::vector<Knob> knobs(const Job& job, const Settings& settings) {
  const Grid grid = settings.grid.value_or(job.system.pe.grid);
  if (grid.x > job.system.pe.grid.x || grid.y > job.system.pe.grid.y) {
    throw InputError(fmt::format("mapping.grid = {}: the grid of {} is {}", to_text(grid), job.system.name,
                                 to_text(job.system.pe.grid)));
  }
  if (grid.size() > most_cores) {
    throw InputError(fmt::format("strategy tiled plays at most {} cores, and {} has {}; set mapping.grid",
                                 most_cores, job.system.name, with_commas(grid.size())));
  }
  std::vector<Knob> all =
      usual_knobs(job, settings, {.weights_on_chip = false, .activations_on_chip = false});
  all.insert(all.end(), {{"grid"},
                         {"fidelity"},
                         {"kernel", {"default"}},
                         {"layout", {"interleaved"}},
                         {"dispatch", {"trace"}},
                         {"call", {"resident"}}});
  if (settings.layout == TensorLayout::sharded) set_knob(all, {"place.activations", {"sram"}});
  return all;
}

void check_blocks(Plan& plan) {
  for (const Block& block : plan.graph.blocks) {
    for (const Op& op : block.ops) {
      if (runs_core_by_core(op)) choose_blocking(plan, op.products[0]);
    }
  }
}

void run_operators(Plan& plan) {
  Machine machine(plan);
  const auto lower_ops = [&](Lane& lane, const Block& ops) {
    Routine routine{.name = ops.name + " kernels", .lanes = {{"device"}, {"host"}}};
    const QueueId launched =
        routine.add_queue({"launched kernels", unbounded, plan.system().host.runs_ahead ? 1 : 0});
    for (std::size_t index = 0; index < ops.ops.size(); ++index) {
      if (plan.settings.dispatch == Dispatch::host) {
        machine.dispatch(routine.lanes[1]);
        routine.lanes[1].signal(launched);
        routine.lanes[0].receive(launched);
      }
      const Block op = extract(ops, index, index + 1);
      if (runs_core_by_core(op.ops[0])) {
        machine.start_kernel(routine.lanes[0]);
        routine.lanes[0].call(multicast_matmul(machine, op));
      } else {
        Routine kernel{
            .name = op.name + "." + op.ops[0].name, .axes = {plan.tensor_axis()}, .lanes = {{"device"}}};
        kernel.lanes[0].work(plan.program.add(machine.kernel(op)));
        routine.lanes[0].call(plan.program.add(std::move(kernel)));
      }
    }
    lane.call(plan.program.add(std::move(routine)));
  };
  schedule_pipeline(machine, StageLowering(machine, lower_ops, {}).run());
}

/// Operands that start in the host's memory are sent over and rearranged into tiles, and a first call also
/// compiles each kernel that it uses.
void prepare_call(Plan& plan) {
  if (plan.settings.call == Call::resident) return;
  Machine machine(plan);
  const Host& host = plan.system().host;
  Lane lane{"call from the host"};
  if (plan.settings.call == Call::first) {
    Count kernels = 0;
    for (const Block& block : plan.graph.blocks) kernels += std::ssize(block.ops);
    machine.host_work(lane, "compile tiling", host.compile_tiling);
    machine.host_work(lane, "compile kernels", host.compile_kernel * kernels);
  }
  const Block& first = plan.graph.blocks.front();
  const Bytes weights = ceil_div(
      plan.graph.total([](const Block& block) { return bytes_of(block, Role::weight); }), plan.settings.pp);
  for (const Bytes bytes : {first.input ? first.tensors[*first.input].bytes() : Bytes(), weights}) {
    if (!bytes) continue;
    lane.send(plan.program.add(machine.host_route("operand", bytes).deliver().done()), Until::delivered);
    BlockBuilder out("operand", BlockKind::layer, Format::int8);
    const TensorId tiles = out.elementwise("tiling", {out.input(bytes.value())}, {.flops_per_element = 0});
    machine.dispatch(lane);
    lane.work(plan.program.add(machine.kernel(extract(std::move(out).finish(tiles), 0, 1))));
  }
  lane.call(plan.program.main);
  plan.program.main = plan.program.add(Routine{.name = lane.name, .lanes = {lane}});
}

}  // namespace

Strategy tiled_strategy() {
  Strategy strategy{.name = "tiled",
                    .description = "Tenstorrent: core by core, in tiles that stream through circular buffers",
                    .knobs = knobs,
                    .deciding = passes::usual(),
                    .lowering = {{"run-operators", run_operators}, {"prepare-call", prepare_call}}};
  strategy.deciding.push_back({"check-blocks", check_blocks});
  return strategy;
}

}  // namespace dfsim
