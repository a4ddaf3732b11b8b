#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "mapping/own_mapping.h"
#include "mapping/passes/memory.h"
#include "mapping/passes/passes.h"

namespace dfsim::passes {

void build(Mapping& mapping) {
  const Settings& settings = mapping.settings;
  const Workload& workload = mapping.workload();
  const Count batch = ceil_div(workload.samples(), settings.dp * settings.replicas);
  const Count tokens = workload.tokens();
  const bool chunked = settings.chunk_tokens > 0 && !workload.decodes();
  const Count chunk = chunked ? std::min(settings.chunk_tokens, tokens) : tokens;
  mapping.micro_batch = {std::min(settings.micro_batch_size, batch),
                         workload.decodes() ? chunk : ceil_div(chunk, settings.cp),
                         {settings.ep, mapping.expert_axis().count},
                         settings.cp};
  mapping.batch_parts = ceil_div(batch, mapping.micro_batch.sequences);
  mapping.chunks_per_sequence = ceil_div(tokens, chunk);
  if (settings.virtual_stages > 1 && settings.schedule == Schedule::one_f_one_b &&
      mapping.micro_batches() % settings.pp != 0) {
    throw KeyError("mapping.virtual_stages", std::to_string(settings.virtual_stages),
                   fmt::format("the number of micro-batches, {}, must be a multiple of pp, which is {}",
                               mapping.micro_batches(), settings.pp));
  }
  mapping.graph = build_graph(workload, mapping.micro_batch, settings.recompute);

  // A head that lies elsewhere than the embedding needs its own copy of a tied table, and so does a draft's
  // pass.
  for (Block& block : mapping.graph.blocks) {
    const bool together = block.kind == BlockKind::draft ? mapping.layout.grain == Layout::Grain::layer
                                                         : mapping.head_on_first_chip;
    const bool shares = memory_policy(mapping).shares_weights() && (settings.pp == 1 || together);
    for (Tensor& tensor : block.tensors) tensor.tied = tensor.tied && shares;
  }
  adopt_own_mapping(mapping);
}

std::vector<Pass> usual() {
  return {{"build", build},
          {"shard", shard},
          {"balance", balance, true},
          {"cut", cut},
          {"account-memory", account_memory},
          {"use-spare-sram", use_spare_sram}};
}

std::vector<Pass> usual_with(Pass own) {
  std::vector<Pass> all = usual();
  *std::ranges::find(all, own.name, &Pass::name) = own;
  return all;
}

}  // namespace dfsim::passes
