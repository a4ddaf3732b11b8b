// Tenstorrent: one operator at a time. Products with weights are played core by core over the NoC; attention
// and element-wise operators, which the cores do independently, as kernels on all of them.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "graph/ir/block_builder.h"
#include "mapping/choice/knobs.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/tiled/multicast_matmul.h"

namespace dfsim {
namespace {

constexpr Count most_cores = 4096;
/// A product takes up to a megabyte of program. Past this many, those of one shape share a routine, and go by
/// that shape in a trace.
constexpr Count most_named_products = 200;

bool runs_core_by_core(const Op& op) {
  return op.kind == OpKind::matmul && op.products.size() == 1 && op.products[0].batch == 1 &&
         op.products[0].weighted;
}

std::vector<Knob> tiled_knobs(const Job& job, const Settings& settings) {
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

/// What a product's routine depends on.
std::string shape_of(const Block& kernel) {
  const Op& op = kernel.ops[0];
  const Product& shape = op.products[0];
  return fmt::format("{} x {} x {} in {}{}{}", shape.m, shape.k, shape.n, name_of(shape.right),
                     shape.right_is_stored ? "" : ", for a gradient", shape.counted ? "" : ", again");
}

void run_operators(Plan& plan) {
  Machine machine(plan);
  Count products = 0;
  for (const Block& block : plan.graph.blocks)
    products += std::ranges::count_if(block.ops, runs_core_by_core);
  const bool shared = products > most_named_products;
  std::map<std::string, RoutineId> by_shape;
  const auto core_by_core = [&](const Block& kernel) {
    if (!runs_core_by_core(kernel.ops[0])) return none;
    if (!shared) return multicast_matmul(machine, kernel, kernel.name + "." + kernel.ops[0].name);
    const auto [routine, is_new] = by_shape.try_emplace(shape_of(kernel));
    if (std::ssize(by_shape) > limits::tiled_products) {
      throw InputError(
          fmt::format("strategy tiled plays products of at most {} shapes; set another mapping.strategy",
                      with_commas(limits::tiled_products)));
    }
    if (is_new) routine->second = multicast_matmul(machine, kernel, routine->first);
    return routine->second;
  };
  schedule_pipeline(machine, StageLowering(machine, kernel_by_kernel(machine, core_by_core), {}).run());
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
                    .serial_layers = true,
                    .knobs = tiled_knobs,
                    .deciding = passes::usual(),
                    .lowering = {switch_on<&Optimisations::multicasts>("multicast"),
                                 {"run-operators", run_operators},
                                 {"prepare-call", prepare_call}}};
  strategy.deciding.push_back({"check-blocks", check_blocks});
  return strategy;
}

}  // namespace dfsim
