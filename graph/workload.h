#pragma once

#include <memory>
#include <optional>

#include "graph/ir/graph.h"
#include "graph/stencil.h"
#include "graph/traffic.h"
#include "graph/transformer/model.h"

namespace dfsim {

enum class WorkloadKind : std::uint8_t {
  train,
  prefill,
  decode,
  generate,
  matmul,
  stencil,
  graph,
  collective,
  traffic
};
constexpr auto names(WorkloadKind /*tag*/) {
  return name_list("train", "prefill", "decode", "generate", "matmul", "stencil", "graph", "collective",
                   "traffic");
}

enum class Optimizer : std::uint8_t { adam, lamb, sgd };
constexpr auto names(Optimizer /*tag*/) {
  return name_list("adam", "lamb", "sgd");
}

enum class Recompute : std::uint8_t { none, attention, full };
constexpr auto names(Recompute /*tag*/) {
  return name_list("none", "attention", "full");
}

struct Formats {
  Format precision = Format::bf16;  ///< Of activations and arithmetic.
  Format weights = Format::bf16;
  Format mlp_in_weights = Format::bf16;
  Format kv = Format::bf16;
  Format accumulate = Format::fp32;  ///< Of partial sums and summed gradients.
  Format master_weights = Format::fp32;
};

/// A draft model proposes tokens one by one, and the model checks them in one step (Leviathan et al., 2023).
struct Speculation {
  Model draft;
  Count tokens = 1;
  double acceptance = 0;  ///< The chance of a proposal, if those before it were accepted.

  /// The mean number of tokens that a round adds to a sequence: those accepted, and one of the model's own.
  double yield() const;
};

/// The operators that a user wrote down.
struct UserGraph {
  Graph sample;  ///< Forward, for one sample of the batch.
  bool trains = false;
  std::string text;
};

struct Workload {
  WorkloadKind kind = WorkloadKind::prefill;
  Model model;
  Formats formats;
  Count batch = 1;
  Count seq_len = 1;
  Count output_len = 0;
  Count head_tokens = 1;
  Count cache_tokens = 0;  ///< A sequence's room in the cache.
  bool fused_attention = true;
  Optimizer optimizer = Optimizer::adam;
  double sparsity = 0;
  Product matmul;
  Stencil stencil;
  Collective collective = Collective::all_reduce;
  NocTraffic traffic;
  Bytes bytes;             ///< Of a collective's buffer, or of a packet.
  double expert_skew = 1;  ///< The tokens of a layer's busiest expert over those of the mean one.
  std::optional<Speculation> speculation;
  std::shared_ptr<const UserGraph> user_graph;

  bool has_model() const { return kind <= WorkloadKind::generate; }
  /// Whether it is a chain of layers, which a batch passes through in micro-batches.
  bool has_layers() const { return has_model() || kind == WorkloadKind::graph; }
  bool trains() const {
    return kind == WorkloadKind::train || stencil.trains || (user_graph && user_graph->trains);
  }
  bool computes() const { return kind < WorkloadKind::collective; }
  bool decodes() const { return kind == WorkloadKind::decode; }
  /// Tokens of a sequence that one step processes.
  Count step_tokens() const { return decodes() ? 1 + (speculation ? speculation->tokens : 0) : seq_len; }
  /// The steps that `generate` is made of. Both keep its room in the cache.
  Workload prefill_step() const;
  Workload decode_step(Count cached) const;
};

/// How routed experts are divided over chips.
struct ExpertSpread {
  Count ways = 1;
  Count replicas = 1;  ///< That those chips belong to, and that so exchange their tokens. It divides `ways`.
};

/// The part of a step that moves through the machine as one item.
struct Slice {
  Count sequences = 1;
  Count tokens = 1;      ///< Of each sequence.
  ExpertSpread experts;  ///< The graph has only those of the busiest chip.
};

/// The operators of one slice: forward, and for training also backward and the update.
Graph build_graph(const Workload& workload, Slice slice, Recompute recompute = Recompute::none);
/// The graph of the whole step.
Graph build_graph(const Workload& workload);

}  // namespace dfsim
