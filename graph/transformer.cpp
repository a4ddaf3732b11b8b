#include "graph/transformer.h"

#include "graph/attention.h"
#include "graph/block_builder.h"

namespace dfsim {
namespace {

// Arithmetic an element, with a transcendental function counted as one operation.
constexpr Count layer_norm_flops = 7;
constexpr Count rms_norm_flops = 4;
constexpr Count gelu_flops = 8;
constexpr Count gated_flops = 5;
constexpr Count loss_flops = 5;

class TransformerBuilder {
 public:
  TransformerBuilder(const Workload& workload, Slice slice)
      : workload_(workload), model_(workload.model), slice_(slice), rows_(slice.sequences * slice.tokens) {}

  Block embedding() const {
    BlockBuilder out = start("embedding", BlockKind::embedding);
    const Wide stream = Wide{rows_} * model_.hidden;
    const TensorId ids = out.block().add(
        {.name = "tokens", .elements = rows_, .format = Format::fp32, .differentiable = false});
    const Split by_token{{{model_.vocab}}};
    const TensorId table =
        out.weight("table", Wide{model_.vocab} * model_.hidden, workload_.formats.weights, by_token);
    TensorId x = out.activation("lookup", stream);
    out.add({.name = "lookup",
             .kind = OpKind::lookup,
             .reads = {out.block().whole(ids), {table, std::min(rows_, model_.vocab) * Wide{model_.hidden}}},
             .writes = {out.block().whole(x)},
             .split = by_token});
    const Count extra_rows =
        (model_.positions == Positions::learned ? model_.max_positions : 0) + model_.token_types;
    if (extra_rows > 0) {
      x = out.elementwise("positions", {x}, {.kind = OpKind::add, .parameters = extra_rows * model_.hidden});
      out.last_op().reads.back().elements = std::min(slice_.tokens, extra_rows) * Wide{model_.hidden};
    }
    if (model_.embedding_norm) x = norm(out, "norm", x);
    return std::move(out).finish(x);
  }

  Block layer() const {
    BlockBuilder out = start("layer", BlockKind::layer);
    TensorId x = out.input(Wide{rows_} * model_.hidden);
    const bool after = model_.norm_place == NormPlace::after;

    out.begin_module("attention");
    TensorId normed = after ? x : norm(out, "attention_norm", x);
    x = residual(out, "attention", x, add_attention(out, normed, workload_, slice_));
    if (after) x = norm(out, "attention_norm", x);

    out.begin_module("mlp");
    if (model_.norm_place != NormPlace::shared) normed = after ? x : norm(out, "mlp_norm", x);
    x = residual(out, "mlp", x, mlp(out, normed));
    if (after) x = norm(out, "mlp_norm", x);
    return std::move(out).finish(x);
  }

  Block head() const {
    BlockBuilder out = start("head", BlockKind::head);
    const Count rows =
        slice_.sequences * ceil_div(workload_.head_tokens * slice_.tokens, workload_.step_tokens());
    TensorId x = out.input(Wide{rows_} * model_.hidden);
    if (model_.encoder) {
      // BERT's masked-token head transforms the chosen tokens before it scores them.
      x = out.linear("transform", x,
                     {rows, model_.hidden, model_.hidden, workload_.formats.weights, {}, {}, true});
      x = out.elementwise("transform_gelu", {x}, {.flops_per_element = gelu_flops});
    }
    x = norm(out, "norm", x, Wide{rows} * model_.hidden);
    x = out.linear("logits", x,
                   {.rows = rows,
                    .in = model_.hidden,
                    .out = model_.vocab,
                    .format = workload_.formats.weights,
                    .split = {{{model_.vocab}}},
                    .bias = model_.head_bias,
                    .tied = model_.tied});
    const bool trains = workload_.trains();
    x = out.elementwise(trains ? "loss" : "sample", {x},
                        {.kind = OpKind::reduction, .flops_per_element = trains ? loss_flops : 1});
    Tensor& result = out.block().tensors[x];
    result = {.name = result.name, .elements = rows, .format = Format::fp32, .split = {{{1}}}};
    out.last_op().writes = {out.block().whole(x)};
    return std::move(out).finish(x);
  }

 private:
  BlockBuilder start(const std::string& name, BlockKind kind) const {
    BlockBuilder out(name, kind, workload_.formats.precision);
    out.set_parameter_format(workload_.formats.weights);
    return out;
  }

  /// Normalises `x`, or only its first `elements`.
  TensorId norm(BlockBuilder& out, const std::string& name, TensorId x, Wide elements = 0) const {
    const bool rms = model_.norm == Norm::rms;
    const TensorId y = out.elementwise(name, {x},
                                       {.kind = OpKind::reduction,
                                        .flops_per_element = rms ? rms_norm_flops : layer_norm_flops,
                                        .elements = elements,
                                        .parameters = (rms ? 1 : 2) * model_.hidden});
    out.last_op().reads.front().elements = out.last_op().elements;
    return y;
  }

  TensorId residual(BlockBuilder& out, const std::string& half, TensorId stream, TensorId branch) const {
    if (model_.dropout && workload_.trains()) branch = out.dropout(half + "_dropout", branch);
    return out.sum(half + "_residual", stream, branch);
  }

  TensorId mlp(BlockBuilder& out, TensorId x) const {
    const bool gated = model_.mlp == Mlp::gated;
    const Split by_neuron{{{model_.ffn}}};
    x = out.linear(gated ? "gate_up" : "up", x,
                   {.rows = rows_,
                    .in = model_.hidden,
                    .out = (gated ? 2 : 1) * model_.ffn,
                    .format = workload_.formats.mlp_in_weights,
                    .split = by_neuron,
                    .bias = model_.mlp_bias});
    x = out.elementwise(
        "activation", {x},
        {.flops_per_element = gated ? gated_flops : gelu_flops, .elements = Wide{rows_} * model_.ffn});
    return out.linear("down", x,
                      {.rows = rows_,
                       .in = model_.ffn,
                       .out = model_.hidden,
                       .format = workload_.formats.weights,
                       .split = by_neuron,
                       .split_axis = Product::Axis::k,
                       .bias = model_.mlp_bias});
  }

  const Workload& workload_;
  const Model& model_;
  Slice slice_;
  Count rows_;
};

}  // namespace

Graph transformer_graph(const Workload& workload, Slice slice) {
  const TransformerBuilder builder(workload, slice);
  Graph graph;
  graph.append(builder.embedding());
  graph.append(builder.layer(), workload.model.layers);
  if (workload.head_tokens > 0) graph.append(builder.head());
  return graph;
}

Wide parameter_count(const Model& model) {
  return transformer_graph({.model = model}, {}).parameters();
}

Bytes kv_bytes_per_token(const Model& model, Format format) {
  const Graph graph = transformer_graph({.model = model, .formats = {.kv = format}, .cache_tokens = 1}, {});
  return graph.total([](const Block& block) { return bytes_of(block, Role::cache); });
}

}  // namespace dfsim
