#include "graph/workload.h"

#include <cmath>

#include "graph/ir/backward.h"
#include "graph/ir/block_builder.h"
#include "graph/transformer/transformer.h"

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

/// Everything but the weights grows with the batch.
Graph batched(Graph graph, Count samples) {
  for (Block& block : graph.blocks) {
    for (Tensor& tensor : block.tensors) tensor.elements *= tensor.role == Role::weight ? 1 : samples;
    for (Op& op : block.ops) {
      op.elements *= samples;
      for (Product& product : op.products) (product.weighted ? product.m : product.batch) *= samples;
      for (Access& write : op.writes) write.elements *= samples;
      for (Access& read : op.reads) {
        if (block.role(read) != Role::weight || op.kind == OpKind::lookup)
          read.elements = std::min(read.elements * samples, block.tensors[read.tensor].elements);
      }
    }
  }
  return graph;
}

Graph forward_graph(const Workload& workload, Slice slice) {
  if (workload.has_model()) return transformer_graph(workload, slice);
  if (workload.kind == WorkloadKind::graph) return batched(workload.user_graph->sample, slice.sequences);
  return stencil_graph(workload.stencil, slice.sequences, workload.formats.precision);
}

}  // namespace

double Speculation::yield() const {
  return acceptance == 1 ? real(tokens + 1) : (1 - std::pow(acceptance, tokens + 1)) / (1 - acceptance);
}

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
  Graph graph = forward_graph(workload, slice);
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
