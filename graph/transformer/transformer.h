#pragma once

#include <optional>

#include "graph/transformer/invocation.h"

namespace dfsim {

/// A draft model proposes tokens one by one, and the model checks them in one step (Leviathan et al., 2023).
struct Speculation {
  Model draft;
  Count tokens = 1;
  double acceptance = 0;  ///< The chance that a token is accepted, if those before it were.

  /// The mean number of tokens that a round adds to a sequence: those accepted, and one of the model's own.
  double yield() const;
};

enum class LayerPart : std::uint8_t { layer, attention, experts, activation, norm, residual };
constexpr auto names(LayerPart /*tag*/) {
  return name_list("layer", "attention", "experts", "activation", "norm", "residual");
}

/// A transformer's step over a batch.
struct Transformer {
  Model model;
  Batch batch;
  Count output_len = 0;    ///< The decode steps that follow this one, in `generate`.
  Count cache_tokens = 0;  ///< The room that each sequence has in the cache.
  bool fused_attention = true;
  Routing routing;
  std::optional<LayerPart> only;  ///< Of one layer, as a kernel benchmark runs it.
  std::optional<Speculation> speculation;

  bool has_head() const;
  /// The batch in which all sequences decode, with `cached` tokens each.
  Batch decode_batch(Count cached) const;
};

/// The forward graph of one micro-batch: the embedding, the layers and the head, after a draft model's
/// passes.
Graph transformer_graph(const Transformer& step, const Formats& formats, bool trains, MicroBatch micro_batch);

/// The weights of a model, whatever it is used for.
Wide parameter_count(const Model& model);
/// The weights that one token uses: all but the routed experts that it passes by.
Wide active_parameter_count(const Model& model);
/// What one token adds to the cache, over all layers, while no window is full.
Bytes kv_bytes_per_token(const Model& model, Format format);

}  // namespace dfsim
