#include "graph/workload.h"

#include <algorithm>

namespace dfsim {
namespace {

Graph matmul_graph(const Matmul& shape, const Formats& formats) {
  BlockBuilder out("matmul", BlockKind::layer, formats.activations);
  const TensorId left = out.input(Wide{shape.m} * shape.k);
  const TensorId result =
      out.linear("product", left, {shape.m, shape.k, shape.n, formats.weights, {{{shape.n}}}});
  Graph graph;
  graph.append(std::move(out).finish(result));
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

Graph forward_graph(const Workload& workload, MicroBatch micro_batch) {
  if (const auto* step = workload.as<Transformer>())
    return transformer_graph(*step, workload.formats, workload.trains(), micro_batch);
  if (const auto* user = workload.as<UserGraph>()) return batched(user->file->graph, micro_batch.sequences);
  if (const auto* stencil = workload.as<Stencil>())
    return stencil_graph(*stencil, micro_batch.sequences, workload.formats.precision);
  if (const auto* matmul = workload.as<Matmul>()) return matmul_graph(*matmul, workload.formats);
  return {};
}

}  // namespace

std::string_view Workload::name() const {
  if (model() == nullptr)
    return name_list("", "matmul", "stencil", "graph", "collective", "traffic")[kind.index()];
  if (trains()) return "train";
  return generates() ? "generate" : decodes() ? "decode" : "prefill";
}

Count Workload::samples() const {
  if (const auto* step = as<Transformer>()) return step->batch.sequences();
  if (const auto* user = as<UserGraph>()) return user->samples;
  if (const auto* traffic = as<NocTraffic>()) return traffic->chips();
  return as<Stencil>() == nullptr ? 1 : as<Stencil>()->tiles();
}

Count Workload::tokens() const {
  return model() == nullptr ? 1 : as<Transformer>()->batch.longest();
}

const Model* Workload::model() const {
  return as<Transformer>() == nullptr ? nullptr : &as<Transformer>()->model;
}

bool Workload::is_whole_network() const {
  return as<UserGraph>() != nullptr || (model() != nullptr && !as<Transformer>()->only);
}

bool Workload::has_cache() const {
  if (const auto* user = as<UserGraph>())
    return bool(user->file->graph.total([](const Block& block) { return bytes_of(block, Role::cache); }));
  return model() != nullptr && as<Transformer>()->cache_tokens > 0;
}

bool Workload::decodes() const {
  return model() != nullptr && as<Transformer>()->batch.decoding() == samples();
}

bool Workload::generates() const {
  return model() != nullptr && as<Transformer>()->output_len > 0;
}

Workload Workload::with(Batch batch) const {
  Workload other = *this;
  auto& step = std::get<Transformer>(other.kind);
  step.batch = std::move(batch);
  step.output_len = 0;
  return other;
}

Workload Workload::with(Count samples) const {
  Workload other = *this;
  if (auto* step = std::get_if<Transformer>(&other.kind)) step->batch = step->batch.share(samples);
  if (auto* user = std::get_if<UserGraph>(&other.kind)) user->samples = samples;
  return other;
}

Graph build_graph(const Workload& workload, MicroBatch micro_batch, Recompute recompute) {
  Graph graph = forward_graph(workload, micro_batch);
  if (!workload.optimizer) return graph;
  for (Block& block : graph.blocks) {
    derive_backward(block, workload.formats.gradients);
    if (block.kind == BlockKind::layer) add_recomputation(block, recompute);
    for (const TensorId tensor : stashed_tensors(block)) block.tensors[tensor].stashed = true;
    add_update(block, *workload.optimizer, workload.formats.master_weights);
  }
  return graph;
}

Graph build_graph(const Workload& workload) {
  return build_graph(workload, {workload.samples(), workload.tokens()});
}

}  // namespace dfsim
