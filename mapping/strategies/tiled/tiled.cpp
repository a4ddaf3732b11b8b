// Tenstorrent: one operator at a time. Products with weights are simulated core by core over the NoC;
// attention and element-wise operators, which the cores do independently, as kernels on all of them.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "graph/ir/block_builder.h"

#include "mapping/lowering/schedule.h"
#include "mapping/passes/extract.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/pe_work.h"
#include "mapping/strategies/tiled/multicast_matmul.h"
#include "mapping/strategies/tiled/read_ahead.h"

namespace dfsim {
namespace {

constexpr Count most_cores = 4096;
/// A product takes up to a megabyte of program. Past this many, those of one shape share a routine, and go by
/// that shape in a trace.
constexpr Count most_named_products = 200;

std::vector<KeySpec> tiled_keys() {
  using namespace types;
  return {{"grid", extents(4096), "",
           "The PEs in use: the square of strategy mesh, those of a direct stencil, or a tiled matmul's, "
           "where 13x10 splits n over 13 and m over 10"},
          {"kernel", choice({"default", "tuned"}), "default",
           "A tuned matmul takes deeper slabs of its operands"},
          {"layout", choice({"interleaved", "sharded"}), "interleaved",
           "Operands in off-chip memory, or the left one and the output in the cores' own"},
          {"call", choice<Call>(), "resident",
           "Operands on the device; or sent from the host and tiled, as by default for a direct stencil; or "
           "that and compilation"}};
}

std::any read_tiled_options(Reader& in, const Settings& shared) {
  const TiledOptions options{.grid = in.has("grid") ? std::optional(in.grid("grid")) : std::nullopt,
                             .tuned = in.choice<int>("kernel") == 1,
                             .sharded = in.choice<int>("layout") == 1,
                             .call = in.choice<Call>("call")};
  if (options.sharded && shared.activations_in != sram)
    in.entry("place.activations").reject("mapping.layout=sharded keeps activations in sram");
  return options;
}

/// With more chips than KV heads, one axis of a mesh divides the hidden width, so that no chip repeats a
/// head.
Count usual_tp_hidden(const Job& job, Count tp) {
  const Model* model = job.workload.model();
  if (model == nullptr || model->experts || model->latent || tp <= model->kv_heads) return 1;
  if (job.system.network.empty() || job.system.network[0].shape.empty()) return 1;
  const Count across = job.system.network[0].shape[0];
  return tp > across && tp % across == 0 ? across : 1;
}

std::vector<Knob> tiled_knobs(const Job& job, const Settings& settings) {
  const auto& options = std::any_cast<const TiledOptions&>(settings.options);
  const Grid grid = options.grid.value_or(job.system.pe.grid);
  check_grid(grid, job.system);
  if (grid.size() > most_cores) {
    throw InputError(fmt::format("strategy tiled simulates at most {} cores, and {} has {}; set mapping.grid",
                                 most_cores, job.system.name, with_commas(grid.size())));
  }
  std::vector<Knob> all = usual_knobs(job, settings, {.prefers_sram = false});
  all.insert(all.end(), {{"grid"},
                         {"fidelity"},
                         {"kernel", {{"default"}}},
                         {"layout", {{"interleaved"}}},
                         dispatch_knob(job.system),
                         {"call", {{"resident"}}}});
  if (const Count across = usual_tp_hidden(job, settings.tp); across > 1)
    set_knob(all, {"tp_hidden", values_for(&Settings::tp_hidden, {across})});
  if (options.sharded)
    set_knob(all, place_knob("place.activations", &Settings::activations_in, job.system, {sram}));
  return all;
}

/// Activations are stored in tiles, so chips exchange a whole tile's rows even for one token.
void pad_exchanges(Mapping& mapping) {
  if (mapping.workload().model() == nullptr) return;
  const Count tokens = mapping.micro_batch.sequences * mapping.micro_batch.tokens;
  const Count rows = mapping.system().pe.tile.m;
  for (Block& block : mapping.graph.blocks) {
    for (Op& op : block.ops) {
      if (op.kind == OpKind::collective && op.phase != Phase::update && block.kind == BlockKind::layer &&
          tokens < rows)
        op.elements = ceil_div(op.elements * rows, tokens);
    }
  }
}

void check_blocks(Mapping& mapping) {
  for (const Block& block : mapping.graph.blocks) {
    for (const Op& op : block.ops) {
      if (const std::optional<Product> shape = product_on_cores(mapping, op))
        choose_blocking(mapping, *shape);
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

/// Operands that start in the host's memory are sent over and rearranged into tiles, and a first call also
/// compiles each kernel that it uses.
RoutineId prepare_call(ProgramBuilder& builder) {
  const Mapping& mapping = builder.mapping();
  const Call call = mapping.options<TiledOptions>().call;
  if (call == Call::resident) return none;
  Thread thread{"operands from the host"};
  Count kernels = 0;
  for (const Block& block : mapping.graph.blocks) kernels += std::ssize(block.ops);
  if (call == Call::first) builder.compile(thread, kernels);
  const Block& first = mapping.graph.blocks.front();
  const Bytes weights =
      ceil_div(mapping.graph.total([](const Block& block) { return bytes_of(block, Role::weight); }),
               mapping.settings.pp);
  for (const Bytes bytes : {first.input ? first.tensors[*first.input].bytes() : Bytes(), weights}) {
    if (!bytes) continue;
    thread.send(builder.add(builder.host_route("operand", bytes).deliver().done()), Until::delivered);
    BlockBuilder out("operand", BlockKind::layer, Format::int8);
    const TensorId tiles = out.elementwise("tiling", {out.input(bytes.value())}, {.flops_per_element = 0});
    builder.dispatch(thread);
    thread.work(builder.kernel(extract(std::move(out).finish(tiles), 0, 1)));
  }
  return builder.add(Routine{.name = thread.name, .threads = {thread}});
}

StepRoutines run_operators(ProgramBuilder& builder) {
  const Mapping& mapping = builder.mapping();
  const auto runs_core_by_core = [&](const Op& op) { return product_on_cores(mapping, op).has_value(); };
  Count products = 0;
  for (const Block& block : mapping.graph.blocks)
    products += std::ranges::count_if(block.ops, runs_core_by_core);
  const bool shared = products > most_named_products && mapping.workload().experts() == 0;
  const ReadAhead read_ahead = plan_read_ahead(builder);
  std::map<std::string, RoutineId> by_shape;
  const auto core_by_core = [&](const Block& kernel) {
    if (!runs_core_by_core(kernel.ops[0])) return none;
    if (!shared) {
      const auto early = read_ahead.find({kernel.name, kernel.ops[0].name});
      return multicast_matmul(builder, kernel, kernel.name + "." + kernel.ops[0].name,
                              early == read_ahead.end() ? 0 : early->second);
    }
    const auto [routine, is_new] = by_shape.try_emplace(shape_of(kernel));
    if (std::ssize(by_shape) > limits::tiled_products) {
      throw InputError(
          fmt::format("strategy tiled simulates products of at most {} shapes; set another mapping.strategy",
                      with_commas(limits::tiled_products)));
    }
    if (is_new) routine->second = multicast_matmul(builder, kernel, routine->first, 0);
    return routine->second;
  };
  StepRoutines step = launch_kernels(
      builder, {.routine_of = core_by_core, .lays_out_inputs = mapping.workload().has_layers()});
  step.prologue = prepare_call(builder);
  return step;
}

}  // namespace

Strategy tiled_strategy() {
  std::vector<Pass> all = passes::usual();
  all.insert(all.end(), {{"pad-exchanges", pad_exchanges}, {"check-blocks", check_blocks}});
  return {.name = "tiled",
          .description = "Tenstorrent: core by core, in tiles that stream through circular buffers",
          .serial_layers = true,
          .keys = tiled_keys(),
          .read_options = read_tiled_options,
          .knobs = tiled_knobs,
          .passes = all,
          .optimisations = {"scatter", "overlap-update", "multicast"},
          .lower = run_operators};
}

}  // namespace dfsim
