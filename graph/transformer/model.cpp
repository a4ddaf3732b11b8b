#include "graph/transformer/model.h"

#include <fmt/format.h>

#include "base/limits.h"
#include "graph/import/hugging_face.h"

namespace dfsim {

std::span<const EmbeddedFile> embedded_models();

namespace {

LayerPattern read_pattern(Reader& in, const char* key) {
  if (!in.has(key)) return {};
  LayerPattern pattern{in.counts(key)};
  if (pattern.marks.empty())
    in.entry(key).reject("expected a 1 or a 0 for each layer of a period, as [1, 0]");
  return pattern;
}

/// The keys of a feature mean nothing without the one that switches it on.
Count read_switch(Reader& in, const std::string& section, const std::string& key) {
  const std::vector<std::string> given = in.children(section);
  if (!given.empty() && !in.has(section + "." + key))
    in.entry(section + "." + given.front()).reject(fmt::format("model.{}.{} is missing", section, key));
  return in.count_or(section + "." + key, 0);
}

Experts read_experts(Reader& in, Count ffn) {
  const Count count = read_switch(in, "experts", "count");
  if (count == 0) return {};
  Experts experts{.count = count,
                  .active = in.count("experts.active"),
                  .ffn = in.count_or("experts.ffn", ffn),
                  .shared = in.count("experts.shared"),
                  .dense_layers = in.count("experts.dense_layers"),
                  .layers = read_pattern(in, "experts.layers")};
  if (experts.active > count)
    in.entry("experts.active").reject(fmt::format("model.experts.count is only {}", count));
  return experts;
}

Latent read_latent(Reader& in, Count head_dim) {
  const Count rank = read_switch(in, "latent", "kv_rank");
  if (rank == 0) return {};
  return {.kv_rank = rank,
          .q_rank = in.count("latent.q_rank"),
          .rope_dim = in.count("latent.rope_dim"),
          .value_dim = in.count_or("latent.value_dim", head_dim)};
}

}  // namespace

Count Model::expert_layers() const {
  Count count = 0;
  for (Count layer = 0; layer < layers; ++layer) count += experts.in(layer) ? 1 : 0;
  return count;
}

const Schema& model_schema() {
  using namespace types;
  static const Schema schema{
      "model",
      {
          {"base", text(), "", "A preset, a model file or a Hugging Face config.json to start from"},
          {"name", text(), "custom", "What results call the model"},
          {"description", text(), "", "One line about the model"},
          {"layers", count(limits::layers), "", "Transformer blocks"},
          {"hidden", count(1 << 20), "", "The width of the residual stream"},
          {"heads", count(1 << 14), "", "Query heads"},
          {"kv_heads", count(1 << 14), "", "Key and value heads; by default as many as query heads"},
          {"head_dim", count(1 << 16), "", "The width of a head; by default hidden / heads"},
          {"ffn", count(1 << 22), "", "The MLP's inner width; by default 4 x hidden"},
          {"vocab", count(1 << 24), "", "Tokens in the vocabulary"},
          {"max_positions", count(1 << 26), "1024", "Rows of a learned position table"},
          {"spare_positions", count(1024).or_zero(), "0", "Further rows of that table, as OPT has"},
          {"embedding_width", count(1 << 20), "",
           "The width of the token table, if it is projected to hidden"},
          {"token_types", count(1024).or_zero(), "0", "Rows of a segment table, as BERT has"},
          {"norm", choice<Norm>(), "rms", "The kind of norm; bare is a layer norm without weights"},
          {"norm_place", choice<NormPlace>(), "before",
           "Before each half; after each residual; one before parallel halves (shared) or two (parallel); or "
           "around each half"},
          {"final_norm", flag(), "true", "A norm precedes the output head"},
          {"qk_norm", flag(), "false", "Each head's query and key are normalised"},
          {"sinks", flag(), "false", "Each head's softmax has a learned extra score"},
          {"positions", choice<Positions>(), "rotary", "How positions enter"},
          {"mlp", choice<Mlp>(), "gated", "Two matrices, or three with a gate"},
          {"encoder", flag(), "false", "Attention has no mask and no cache"},
          {"embedding_norm", flag(), "false", "A norm follows the embedding"},
          {"tied", flag(), "false", "The output head uses the embedding's table"},
          {"bias.qkv", flag(), "false", "Q, K and V have biases"},
          {"bias.out", flag(), "false", "Attention's output projection has a bias"},
          {"bias.mlp", flag(), "false", "The MLP's matrices have biases"},
          {"bias.head", flag(), "false", "The output head has a bias"},
          {"bias.router", flag(), "false", "The experts' router has a bias"},
          {"window.tokens", count(1 << 26).or_zero(), "", "The sliding window of attention; 0 for none"},
          {"window.layers", counts(1), "",
           "The layers with the window, as a pattern that repeats: [1, 0]. By default all"},
          {"experts.count", count(1 << 16).or_zero(), "", "Routed experts a layer; 0 for a dense model"},
          {"experts.active", count(1 << 16), "", "The experts that a token is routed to"},
          {"experts.ffn", count(1 << 22), "", "An expert's inner width; by default ffn"},
          {"experts.shared", count(256).or_zero(), "0", "Experts that every token passes through"},
          {"experts.dense_layers", count(limits::layers).or_zero(), "0", "Leading layers with a plain MLP"},
          {"experts.layers", counts(1), "",
           "The layers with experts, as a pattern that repeats: [0, 1]. By default all"},
          {"latent.kv_rank", count(1 << 16).or_zero(), "",
           "The width of latent attention's compressed keys and values; 0 for plain attention"},
          {"latent.q_rank", count(1 << 16).or_zero(), "0",
           "The width of its compressed queries; 0 if they are not compressed"},
          {"latent.rope_dim", count(1 << 16), "64",
           "The rotated part of a query or key, which comes on top of head_dim"},
          {"latent.value_dim", count(1 << 16), "", "The width of a head's values; by default head_dim"},
          {"dropout", flag(), "false", "Training drops out attention weights and residual branches"},
      }};
  return schema;
}

const Catalog& model_catalog() {
  static const Catalog catalog("model", embedded_models(), read_model_file);
  return catalog;
}

Model read_model(const Keys& keys) {
  Reader in(keys, model_schema());
  Model model{.name = in.text("name"),
              .description = in.has("description") ? in.text("description") : "",
              .layers = in.count("layers"),
              .hidden = in.count("hidden"),
              .heads = in.count("heads"),
              .vocab = in.count("vocab"),
              .max_positions = in.count("max_positions"),
              .token_types = in.count("token_types"),
              .norm = in.choice<Norm>("norm"),
              .norm_place = in.choice<NormPlace>("norm_place"),
              .positions = in.choice<Positions>("positions"),
              .mlp = in.choice<Mlp>("mlp"),
              .encoder = in.flag("encoder"),
              .embedding_norm = in.flag("embedding_norm"),
              .tied = in.flag("tied"),
              .qkv_bias = in.flag("bias.qkv"),
              .out_bias = in.flag("bias.out"),
              .mlp_bias = in.flag("bias.mlp"),
              .head_bias = in.flag("bias.head"),
              .dropout = in.flag("dropout"),
              .final_norm = in.flag("final_norm"),
              .qk_norm = in.flag("qk_norm"),
              .sinks = in.flag("sinks"),
              .router_bias = in.flag("bias.router"),
              .embedding_width = in.count_or("embedding_width", in.count("hidden")),
              .spare_positions = in.count("spare_positions"),
              .window = read_switch(in, "window", "tokens"),
              .window_layers = read_pattern(in, "window.layers")};
  if (!in.has("head_dim") && model.hidden % model.heads != 0) {
    in.entry("hidden").reject(
        fmt::format("not a multiple of {} heads; set model.heads or model.head_dim", model.heads));
  }
  model.head_dim = in.count_or("head_dim", model.hidden / model.heads);
  model.kv_heads = in.count_or("kv_heads", model.heads);
  model.ffn = in.count_or("ffn", 4 * model.hidden);
  if (model.heads % model.kv_heads != 0) {
    in.entry("kv_heads").reject(fmt::format("expected a divisor of model.heads, which is {}", model.heads));
  }
  model.experts = read_experts(in, model.ffn);
  model.latent = read_latent(in, model.head_dim);
  if (model.latent && model.kv_heads != model.heads)
    in.entry("kv_heads")
        .reject("latent attention has no KV heads to share; remove the key, or set it to null");
  if (model.latent && model.qk_norm) in.entry("qk_norm").reject("latent attention has norms of its own");
  return model;
}

}  // namespace dfsim
