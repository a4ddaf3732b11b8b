#pragma once

#include <string>

#include "base/catalog.h"
#include "base/schema.h"

namespace dfsim {

enum class Norm : std::uint8_t { layer, rms };
constexpr auto names(Norm /*tag*/) {
  return name_list("layer", "rms");
}

/// Where a block's norms stand: before each half, after each residual add, or once before parallel halves.
enum class NormPlace : std::uint8_t { before, after, shared };
constexpr auto names(NormPlace /*tag*/) {
  return name_list("before", "after", "shared");
}

enum class Positions : std::uint8_t { learned, rotary };
constexpr auto names(Positions /*tag*/) {
  return name_list("learned", "rotary");
}

enum class Mlp : std::uint8_t { plain, gated };
constexpr auto names(Mlp /*tag*/) {
  return name_list("plain", "gated");
}

/// A transformer. Families differ only in these figures; one builder serves them all.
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
};

const Schema& model_schema();
const Catalog& model_catalog();
/// Reads the `model` section, whose base must be resolved.
Model read_model(const Keys& keys);

}  // namespace dfsim
