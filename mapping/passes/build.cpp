#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/own_mapping.h"
#include "mapping/passes/passes.h"

namespace dfsim::passes {

void build(Plan& plan) {
  const Settings& settings = plan.settings;
  const Workload& workload = plan.workload();
  if (settings.dp * settings.replicas > workload.batch) {
    throw KeyError("mapping.replicas", std::to_string(settings.replicas),
                   fmt::format("with dp {}, there are more replicas than the batch of {} has sequences",
                               settings.dp, workload.batch));
  }
  const Count batch = ceil_div(workload.batch, settings.dp * settings.replicas);
  if (settings.micro_batch > batch) {
    throw KeyError("mapping.micro_batch", std::to_string(settings.micro_batch),
                   "a replica has only " + counted(batch, "sequence"));
  }
  const Count tokens = workload.step_tokens();
  const bool chunked = settings.chunk > 0 && !workload.decodes();
  plan.slice = {settings.micro_batch,
                chunked ? std::min(settings.chunk, tokens) : tokens,
                {settings.ep, plan.expert_axis().count}};
  plan.micro_batches = ceil_div(batch, plan.slice.sequences);
  plan.chunks = ceil_div(tokens, plan.slice.tokens);
  if (settings.virtual_stages > 1 && settings.schedule == Schedule::one_f_one_b &&
      plan.items() % settings.pp != 0) {
    throw KeyError("mapping.virtual_stages", std::to_string(settings.virtual_stages),
                   fmt::format("the number of micro-batches, {}, must be a multiple of pp, which is {}",
                               plan.items(), settings.pp));
  }
  plan.graph = build_graph(workload, plan.slice, settings.recompute);

  // A head that lies elsewhere than the embedding needs its own copy of a tied table, and so does a draft's
  // pass.
  for (Block& block : plan.graph.blocks) {
    const bool together =
        block.kind == BlockKind::draft ? plan.layout.grain == Layout::Grain::layer : plan.returns_to_first();
    const bool shares = !plan.layout.spatial && (settings.pp == 1 || together);
    for (Tensor& tensor : block.tensors) tensor.tied = tensor.tied && shares;
  }
  adopt_own_mapping(plan);
}

void scatter(Plan& plan) {
  plan.optimisations.scatters =
      plan.workload().trains() && plan.settings.tp > 1 && !plan.settings.sequence_parallel;
}

std::vector<Pass> usual(const std::vector<std::string_view>& but_for) {
  std::vector<Pass> all{{"build", build}, {"shard", shard},           {"balance", balance, true},
                        {"cut", cut},     {"scatter", scatter, true}, {"account-memory", account_memory}};
  std::erase_if(all, [&](const Pass& pass) { return std::ranges::count(but_for, pass.name) > 0; });
  return all;
}

}  // namespace dfsim::passes
