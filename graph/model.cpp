#include "graph/model.h"

#include <fmt/format.h>

#include "base/yaml.h"

namespace dfsim {

std::span<const EmbeddedFile> embedded_models();

const Schema& model_schema() {
  using namespace types;
  static const Schema schema{
      "model",
      {
          {"base", text(), "", "A preset or a model file to start from"},
          {"name", text(), "custom", "What results call the model"},
          {"description", text(), "", "One line about the model"},
          {"layers", count(10000), "", "Transformer blocks"},
          {"hidden", count(1 << 20), "", "The width of the residual stream"},
          {"heads", count(1 << 14), "", "Query heads"},
          {"kv_heads", count(1 << 14), "", "Key and value heads; by default as many as query heads"},
          {"head_dim", count(1 << 16), "", "The width of a head; by default hidden / heads"},
          {"ffn", count(1 << 22), "", "The MLP's inner width; by default 4 x hidden"},
          {"vocab", count(1 << 24), "", "Tokens in the vocabulary"},
          {"max_positions", count(1 << 26), "1024", "Rows of a learned position table"},
          {"token_types", count(1024).or_zero(), "0", "Rows of a segment table, as BERT has"},
          {"norm", choice<Norm>(), "rms", "The kind of norm"},
          {"norm_place", choice<NormPlace>(), "before",
           "Before each half, after each residual, or one before parallel halves"},
          {"positions", choice<Positions>(), "rotary", "How positions enter"},
          {"mlp", choice<Mlp>(), "gated", "Two matrices, or three with a gate"},
          {"encoder", flag(), "false", "Attention has no mask and no cache"},
          {"embedding_norm", flag(), "false", "A norm follows the embedding"},
          {"tied", flag(), "false", "The output head uses the embedding's table"},
          {"bias.qkv", flag(), "false", "Q, K and V have biases"},
          {"bias.out", flag(), "false", "Attention's output projection has a bias"},
          {"bias.mlp", flag(), "false", "The MLP's matrices have biases"},
          {"bias.head", flag(), "false", "The output head has a bias"},
          {"dropout", flag(), "false", "Training drops out attention weights and residual branches"},
      }};
  return schema;
}

const Catalog& model_catalog() {
  static const Catalog catalog("model", embedded_models(), read_yaml);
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
              .dropout = in.flag("dropout")};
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
  return model;
}

}  // namespace dfsim
