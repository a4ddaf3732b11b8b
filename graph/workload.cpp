#include "graph/workload.h"

#include "graph/backward.h"
#include "graph/block_builder.h"
#include "graph/transformer.h"

namespace dfsim {
namespace {

Graph matmul_graph(const Workload& workload) {
  const Product& shape = workload.matmul;
  BlockBuilder builder("matmul", BlockKind::layer, workload.formats.precision);
  const TensorId left = builder.input(Wide{shape.m} * shape.k);
  const TensorId result = builder.linear("product", left,
                                         {.rows = shape.m,
                                          .in = shape.k,
                                          .out = shape.n,
                                          .format = workload.formats.weights,
                                          .split = {{{shape.n}}}});
  Graph graph;
  graph.append(std::move(builder).finish(result));
  return graph;
}

}  // namespace

Workload Workload::prefill_step() const {
  Workload step = *this;
  step.kind = WorkloadKind::prefill;
  return step;
}

Workload Workload::decode_step(Count cached) const {
  Workload step = *this;
  step.kind = WorkloadKind::decode;
  step.seq_len = cached;
  step.head_tokens = std::min<Count>(head_tokens, 1);
  return step;
}

Graph build_graph(const Workload& workload, Slice slice, Recompute recompute) {
  if (workload.kind == WorkloadKind::matmul) return matmul_graph(workload);
  if (!workload.computes()) return {};
  Graph graph = workload.has_model()
                    ? transformer_graph(workload, slice)
                    : stencil_graph(workload.stencil, slice.sequences, workload.formats.precision);
  if (workload.trains()) {
    for (Block& block : graph.blocks) {
      derive_backward(block, workload.formats.accumulate);
      if (block.kind == BlockKind::layer) add_recomputation(block, recompute);
      add_update(block, workload.optimizer, workload.formats.master_weights);
    }
  }
  return graph;
}

Graph build_graph(const Workload& workload) {
  return build_graph(workload, {workload.batch, workload.step_tokens()});
}

}  // namespace dfsim
