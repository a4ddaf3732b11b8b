#include "graph/transformer/transformer.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/ir/block_builder.h"
#include "graph/transformer/attention.h"
#include "graph/transformer/mlp.h"

namespace dfsim {
namespace {

constexpr Count loss_flops = 5;

class TransformerBuilder {
 public:
  explicit TransformerBuilder(const Invocation& call)
      : call_(call), model_(call.model), formats_(call.formats), rows_(call.rows()) {}

  /// Each kind of layer is one block, however the kinds alternate.
  Graph graph() const {
    Graph graph;
    graph.append(embedding());
    std::map<std::pair<Count, bool>, int> kinds;
    for (Count index = 0; index < model_.layers; ++index) {
      const std::pair kind(model_.window_of(index), model_.experts.in(index));
      const auto [block, is_new] = kinds.try_emplace(kind, static_cast<int>(graph.blocks.size()));
      if (is_new) graph.blocks.push_back(layer(kind.first, kind.second));
      if (graph.runs.back().block != block->second) graph.runs.push_back({block->second, 0});
      ++graph.runs.back().repeat;
    }
    if (call_.total(&Chunks::scored) > 0) graph.append(head());
    return graph;
  }

  /// A part of the last layer, or of the last that has experts.
  Graph part(LayerPart part) const {
    Count index = model_.layers - 1;
    while (model_.expert_layers() > 0 && !model_.experts.in(index)) --index;
    Block block = layer(model_.window_of(index), model_.experts.in(index));
    const std::string gate = model_.experts.in(index) ? "experts.activation" : "activation";
    narrow(block, [&](const Op& op) {
      const bool routed =
          op.name.starts_with("experts.") || op.name.starts_with("dispatch") || op.name == "combine";
      return std::array{true,
                        op.attention_core,
                        routed,
                        op.name == gate,
                        op.name == "attention_norm",
                        op.name == "attention_residual"}
          .at(index_of(part));
    });
    Graph graph;
    graph.append(std::move(block));
    return graph;
  }

 private:
  Block embedding() const {
    BlockBuilder out = start("embedding", BlockKind::embedding);
    const Count width = model_.embedding_width;
    const TensorId ids = out.block().add(
        {.name = "tokens", .elements = rows_, .format = Format::fp32, .differentiable = false});
    const Split by_token{{{model_.vocab}}};
    const TensorId table = out.weight("table", Wide{model_.vocab} * width, formats_.weights, by_token);
    TensorId x = out.activation("lookup", Wide{rows_} * width);
    out.add({.name = "lookup",
             .kind = OpKind::lookup,
             .reads = {out.block().whole(ids), {table, std::min(rows_, model_.vocab) * Wide{width}}},
             .writes = {out.block().whole(x)},
             .split = by_token});
    if (width != model_.hidden)
      x = out.linear("project_in", x, {rows_, width, model_.hidden, formats_.weights});
    const Count extra_rows =
        (model_.positions == Positions::learned ? model_.max_positions + model_.spare_positions : 0) +
        model_.token_types;
    if (extra_rows > 0) {
      x = out.elementwise("positions", {x}, {.kind = OpKind::add, .parameters = extra_rows * model_.hidden});
      const Count positions = std::ranges::max(call_.groups, {}, &Chunks::chunk).chunk;
      out.last_op().reads.back().elements = std::min(positions, extra_rows) * Wide{model_.hidden};
    }
    if (model_.embedding_norm) x = norm(out, "norm", x);
    return std::move(out).finish(x);
  }

  Block layer(Count window, bool has_experts) const {
    const std::string name =
        std::string(window > 0 ? "window_" : "") + (has_experts ? "expert_layer" : "layer");
    BlockBuilder out = start(name, BlockKind::layer);
    const TensorId input = out.input(Wide{rows_} * model_.hidden);
    const NormPlace place = model_.norm_place;
    const bool after = place == NormPlace::after;
    const bool parallel = place == NormPlace::shared || place == NormPlace::parallel;

    out.begin_module("attention");
    TensorId normed = after ? input : norm(out, "attention_norm", input);
    TensorId branch = add_attention(out, normed, call_, window);
    // Parallel halves add their partial sums first, and so need one reduction.
    if (parallel) out.block().tensors[branch].split = Split::local();
    TensorId x = residual(out, "attention", input, branch);
    if (parallel) out.block().tensors[x].split = Split::local();

    out.begin_module("mlp");
    if (place != NormPlace::shared) normed = after ? x : norm(out, "mlp_norm", parallel ? input : x);
    branch = (has_experts ? add_experts : add_mlp)(out, normed, call_);
    if (parallel) out.block().tensors[branch].split = Split::local();
    x = residual(out, "mlp", x, branch);
    out.block().tensors[x].split = {};
    return std::move(out).finish(x);
  }

  Block head() const {
    BlockBuilder out = start("head", BlockKind::head);
    const auto rows = static_cast<Count>(call_.total([](const Chunks& group) {
      return group.count * ceil_div(group.scored * group.chunk, group.tokens);
    }));
    const Count width = model_.embedding_width;
    TensorId x = out.input(Wide{rows_} * model_.hidden);
    if (model_.encoder) {
      // BERT's masked-token head transforms the chosen tokens before it scores them.
      x = out.linear("transform", x, {rows, model_.hidden, model_.hidden, formats_.weights, {}, {}, true});
      x = out.elementwise("transform_gelu", {x}, {.flops_per_element = gelu_flops});
    }
    if (model_.final_norm) x = norm(out, "norm", x, Wide{rows} * model_.hidden);
    if (width != model_.hidden)
      x = out.linear("project_out", x, {rows, model_.hidden, width, formats_.weights});
    x = out.linear("logits", x,
                   {.rows = rows,
                    .in = width,
                    .out = model_.vocab,
                    .format = formats_.weights,
                    .split = {{{model_.vocab}}},
                    .bias = model_.head_bias,
                    .tied = model_.tied});
    const bool trains = call_.trains;
    x = out.elementwise(trains ? "loss" : "sample", {x},
                        {.kind = OpKind::reduction, .flops_per_element = trains ? loss_flops : 1});
    Tensor& result = out.block().tensors[x];
    result = {.name = result.name, .elements = rows, .format = Format::fp32, .split = Split::local()};
    out.last_op().writes = {out.block().whole(x)};
    return std::move(out).finish(x);
  }

  BlockBuilder start(const std::string& name, BlockKind kind) const {
    BlockBuilder out(name, kind, formats_.activations);
    out.set_parameter_format(formats_.weights);
    return out;
  }

  TensorId norm(BlockBuilder& out, const std::string& name, TensorId x, Wide elements = 0) const {
    return out.norm(name, x, model_.norm, model_.hidden, elements);
  }

  TensorId residual(BlockBuilder& out, const std::string& half, TensorId stream, TensorId branch) const {
    if (model_.norm_place == NormPlace::around) branch = norm(out, half + "_post_norm", branch);
    if (model_.dropout && call_.trains) branch = out.dropout(half + "_dropout", branch);
    const TensorId sum = out.sum(half + "_residual", stream, branch);
    return model_.norm_place == NormPlace::after ? norm(out, half + "_norm", sum) : sum;
  }

  const Invocation& call_;
  const Model& model_;
  const Formats& formats_;
  Count rows_;
};

/// Makes `graph` follow `first`. If `waits`, it looks up the tokens that `first` samples.
void follow(Graph& first, Graph graph, bool waits) {
  Block& embedding = graph.blocks.front();
  if (waits) embedding.input = embedding.ops.front().reads.front().tensor;
  for (const Graph::Run& run : graph.runs)
    first.runs.push_back({run.block + static_cast<int>(first.blocks.size()), run.repeat});
  std::ranges::move(graph.blocks, std::back_inserter(first.blocks));
}

/// One pass of the draft. It proposes a token for each sequence that decodes, and only reads the prompts.
Graph draft_pass(const Invocation& call, const Model& draft, std::vector<Chunks> groups) {
  for (Chunks& group : groups) {
    if (group.decodes) group.tokens = group.chunk = 1;
    group.scored = group.decodes ? 1 : 0;
  }
  Graph pass = TransformerBuilder({draft, call.formats, std::move(groups), call.cache_tokens, false,
                                   call.fused_attention, call.routing, call.experts, call.context_ways})
                   .graph();
  for (Block& block : pass.blocks) {
    block.name.insert(0, "draft_");
    block.kind = BlockKind::draft;
  }
  return pass;
}

/// The draft's passes of one round. Those after the first share its weights and its cache.
Graph draft_graph(const Invocation& call, const Speculation& speculation) {
  Graph passes = draft_pass(call, speculation.draft, call.groups);
  std::vector<Chunks> decoding = call.groups;
  std::erase_if(decoding, [](const Chunks& group) { return !group.decodes; });
  if (decoding.empty() || speculation.tokens == 1) return passes;
  Graph again = draft_pass(call, speculation.draft, decoding);
  for (Block& block : again.blocks) {
    block.name += "_again";
    for (Tensor& tensor : block.tensors) tensor.tied = tensor.role != Role::activation;
  }
  const Count runs = std::ssize(passes.runs);
  follow(passes, std::move(again), true);
  const std::vector<Graph::Run> pass(passes.runs.begin() + runs, passes.runs.end());
  for (Count made = 2; made < speculation.tokens; ++made)
    passes.runs.insert(passes.runs.end(), pass.begin(), pass.end());
  return passes;
}

}  // namespace

double Speculation::yield() const {
  return acceptance == 1 ? real(tokens + 1) : (1 - std::pow(acceptance, tokens + 1)) / (1 - acceptance);
}

bool Transformer::has_head() const {
  return std::ranges::any_of(batch.groups, [](const Sequences& group) { return group.scored > 0; });
}

Batch Transformer::decode_batch(Count cached) const {
  // The model checks, and so scores, every token that the draft has proposed.
  const Count tokens = 1 + (speculation ? speculation->tokens : 0);
  return {{{batch.sequences(), cached, tokens, has_head() ? tokens : 0, true}}};
}

Graph transformer_graph(const Transformer& step, const Formats& formats, bool trains,
                        MicroBatch micro_batch) {
  Invocation call{step.model,
                  formats,
                  {},
                  step.cache_tokens,
                  trains,
                  step.fused_attention,
                  step.routing,
                  micro_batch.experts,
                  micro_batch.context_ways};
  const Count longest = step.batch.longest();
  for (const Sequences& group : step.batch.share(micro_batch.sequences).groups)
    call.groups.push_back(
        {group, group.decodes ? group.tokens : ceil_div(group.tokens * micro_batch.tokens, longest)});
  if (step.only) return TransformerBuilder(call).part(*step.only);
  Graph own = TransformerBuilder(call).graph();
  if (!step.speculation) return own;
  Graph graph = draft_graph(call, *step.speculation);
  follow(graph, std::move(own), step.batch.decoding() > 0);
  return graph;
}

Wide parameter_count(const Model& model) {
  return TransformerBuilder({.model = model, .groups = {{}}}).graph().parameters();
}

Wide active_parameter_count(const Model& model) {
  const Graph graph = TransformerBuilder({.model = model, .groups = {{}}}).graph();
  return graph.parameters() - graph.total([&](const Block& block) {
    Wide idle = 0;
    for (const Tensor& tensor : block.tensors) {
      if (tensor.of_experts)
        idle += tensor.elements / model.experts.count * (model.experts.count - model.experts.active);
    }
    return idle;
  });
}

Bytes kv_bytes_per_token(const Model& model, Format format) {
  const Graph graph = TransformerBuilder({model, {.kv = format}, {{}}, 1}).graph();
  return graph.total([](const Block& block) { return bytes_of(block, Role::cache); });
}

}  // namespace dfsim
