#pragma once

#include <string>
#include <vector>

#include "base/catalog.h"
#include "base/schema.h"
#include "graph/ir/block_builder.h"

namespace dfsim {

/// Where a block's norms stand: before each half, after each residual add, once before parallel halves,
/// before each of two parallel halves, or before and after each half.
enum class NormPlace : std::uint8_t { before, after, shared, parallel, around };
constexpr auto names(NormPlace /*tag*/) {
  return name_list("before", "after", "shared", "parallel", "around");
}

enum class Positions : std::uint8_t { learned, rotary, alibi };
constexpr auto names(Positions /*tag*/) {
  return name_list("learned", "rotary", "alibi");
}

enum class Mlp : std::uint8_t { plain, gated };
constexpr auto names(Mlp /*tag*/) {
  return name_list("plain", "gated");
}

/// The layers that have something: a pattern that repeats from the first layer on.
struct LayerPattern {
  std::vector<Count> marks{1};
  bool has(Count layer) const { return marks[layer % std::ssize(marks)] != 0; }
};

/// A mixture of experts in place of the MLP.
struct Experts {
  Count count = 0;
  Count active = 0;  ///< That a token is routed to.
  Count ffn = 0;
  Count shared = 0;  ///< That every token passes through.
  Count dense_layers = 0;
  LayerPattern layers;

  explicit operator bool() const { return count > 0; }
  bool in(Count layer) const { return count > 0 && layer >= dense_layers && layers.has(layer); }
};

/// Multi-head latent attention (DeepSeek-V2, 2024). A head's query and key have `head_dim` + `rope_dim`
/// values.
struct Latent {
  Count kv_rank = 0;
  Count q_rank = 0;  ///< Zero: queries are not compressed.
  Count rope_dim = 0;
  Count value_dim = 0;

  explicit operator bool() const { return kv_rank > 0; }
};

/// A transformer. Families differ only in these parameters; one builder serves them all.
struct Model {
  std::string name;
  std::string description;
  Count layers = 0;
  Count hidden = 0;
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count ffn = 0;
  Count vocab = 0;
  Count max_positions = 0;
  Count token_types = 0;
  Norm norm = Norm::rms;
  NormPlace norm_place = NormPlace::before;
  Positions positions = Positions::rotary;
  Mlp mlp = Mlp::gated;
  bool encoder = false;
  bool embedding_norm = false;
  bool tied = false;
  bool qkv_bias = false;
  bool out_bias = false;
  bool mlp_bias = false;
  bool head_bias = false;
  bool dropout = false;
  bool final_norm = true;
  bool qk_norm = false;
  bool sinks = false;
  bool router_bias = false;
  Count embedding_width = 0;
  Count spare_positions = 0;
  Count window = 0;
  LayerPattern window_layers;
  Experts experts;
  Latent latent;

  /// The tokens that a layer attends to at most; zero for all.
  Count window_of(Count layer) const { return window_layers.has(layer) ? window : 0; }
  Count expert_layers() const;
};

const Schema& model_schema();
const Catalog& model_catalog();
/// Reads the `model` section, whose base must be resolved.
Model read_model(const Keys& keys);

}  // namespace dfsim
