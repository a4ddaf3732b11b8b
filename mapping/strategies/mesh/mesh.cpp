// Kernels written by hand for a mesh, after WaferLLM (arXiv:2502.04563): one operator at a time on a square
// of PEs, whose messages are simulated.
#include <algorithm>

#include "mapping/lowering/schedule.h"
#include "mapping/passes/passes.h"
#include "mapping/strategies/builtin.h"
#include "mapping/strategies/mesh/square_routines.h"
#include "mapping/strategies/mesh/squares.h"

namespace dfsim {
namespace {

std::any read_mesh_options(Reader& in, const Settings& /*shared*/) {
  return MeshOptions{in.has("grid") ? std::optional(in.grid("grid")) : std::nullopt};
}

std::vector<Knob> mesh_knobs(const Job& job, const Settings& settings) {
  std::vector<Knob> all = usual_knobs(job, settings, {});
  drop_knobs(all, {"virtual_stages"});
  all.push_back(dispatch_knob(job.system));
  const std::optional<Grid> grid = std::any_cast<const MeshOptions&>(settings.options).grid;
  // A chunk of fewer tokens than the grid has rows leaves the weights in place, which may be faster.
  if (const auto chunks = std::ranges::find(all, "chunk", &Knob::key); chunks != all.end()) {
    const Knob::Value fewer =
        chunk_knob(job, settings, std::max<Count>(grid.value_or(job.system.pe.grid).y - 1, 1), 1)
            .fallbacks[0];
    if (fewer.text != chunks->fallbacks[0].text &&
        !std::ranges::contains(chunks->searched, fewer.text, &Knob::Value::text))
      chunks->searched.push_back(fewer);
  }
  if (grid) {
    check_grid(*grid, job.system);
    all.push_back({"grid"});
    return all;
  }
  Settings usual = settings;
  if (const auto sizes = std::ranges::find(all, "micro_batch", &Knob::key);
      sizes != all.end() && usual.micro_batch_size == 1)
    sizes->fallbacks.front().apply(usual);
  all.push_back(grid_knob(job, usual));
  return all;
}

void check_squares(Mapping& mapping) {
  for (Count stage = 0; stage < std::ssize(mapping.stages); ++stage) fill_squares(mapping, stage);
}

StepRoutines run_on_squares(ProgramBuilder& builder) {
  SquareRoutines square(builder);
  const KernelRules rules{.routine_of = [&](const Block& kernel) { return square.kernel(kernel); }};
  std::vector<StageCode> code = StageLowering(builder, kernel_by_kernel(builder, rules), {}).run();
  // Equal layers share one routine whichever square they lie on, so a stage's hand-overs are played together.
  for (Count stage = 0; stage < std::ssize(code); ++stage) {
    const std::vector<Bytes> crossings = fill_squares(builder.mapping(), stage);
    if (crossings.empty()) continue;
    for (const auto pass :
         {&StageCode::forward, &StageCode::first_forward, &StageCode::backward, &StageCode::last_backward}) {
      if (code[stage].*pass == none) continue;
      Thread thread{"squares of a stage"};
      for (const Bytes bytes : crossings) thread.call(square.hand_over(bytes));
      thread.call(code[stage].*pass);
      code[stage].*pass = builder.add(Routine{.name = thread.name, .threads = {thread}});
    }
  }
  return schedule_pipeline(builder, code);
}

}  // namespace

Strategy mesh_strategy() {
  std::vector<Pass> all = passes::usual_with({"balance", balance_bytes, true});
  all.push_back({"fill-squares", check_squares});
  return {.name = "mesh",
          .description = "WaferLLM: one operator at a time on a square of PEs, message by message",
          .prefers_stages = true,
          .read_options = read_mesh_options,
          .knobs = mesh_knobs,
          .passes = all,
          .optimisations = {"scatter", "overlap-update"},
          .lower = run_on_squares};
}

}  // namespace dfsim
