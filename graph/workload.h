#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "graph/ir/backward.h"
#include "graph/stencil.h"
#include "graph/traffic.h"
#include "graph/transformer/transformer.h"

namespace dfsim {

struct Matmul {
  Count m = 1;
  Count k = 1;
  Count n = 1;
};

/// Operators that a user wrote down, run over a batch of samples.
struct UserGraph {
  struct File {
    Graph graph;  ///< The forward graph of one sample.
    std::string text;
  };
  std::shared_ptr<const File> file;
  Count samples = 1;
};

enum class Among : std::uint8_t { chips, pes };
constexpr auto names(Among /*tag*/) {
  return name_list("chips", "pes");
}

/// One collective over all chips, or over the PEs of one. `bytes` is the whole buffer on one member.
struct CollectiveCall {
  Collective kind = Collective::all_reduce;
  Bytes bytes;
  Among among = Among::chips;

  bool sums() const {
    return kind == Collective::all_reduce || kind == Collective::reduce_scatter || kind == Collective::reduce;
  }
};

/// What is simulated. The mapper asks the questions below, and so needs no change for a new kind.
struct Workload {
  std::variant<Transformer, Matmul, Stencil, UserGraph, CollectiveCall, NocTraffic> kind;
  Formats formats;
  double sparsity = 0;
  std::optional<Optimizer> optimizer;  ///< Only training has one.

  /// Null if the workload is of another kind.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  /// The value of `workload.kind`.
  std::string_view name() const;

  /// The sequences, samples, tiles or recorded chips of a step, which replicas and micro-batches divide.
  Count samples() const;
  /// The tokens that the longest of them has in the step, which chunks divide.
  Count tokens() const;
  /// Null unless it is a transformer.
  const Model* model() const;
  /// The routed experts of a layer.
  Count experts() const { return model() == nullptr ? 0 : model()->experts.count; }

  /// Whether it is a chain of layers, which a batch passes through in micro-batches.
  bool has_layers() const { return model() != nullptr || as<UserGraph>() != nullptr; }
  /// Whether it is all of those layers, and not a benchmark of one part.
  bool is_whole_network() const;
  bool computes() const { return as<CollectiveCall>() == nullptr && as<NocTraffic>() == nullptr; }
  bool trains() const { return optimizer.has_value(); }
  bool has_cache() const;
  /// Whether all sequences decode in this step, and whether steps in which they do follow it.
  bool decodes() const;
  bool generates() const;

  /// The same transformer, with the same room in its cache, for one step over another batch.
  Workload with(Batch batch) const;
  /// The same layers over another number of sequences or samples.
  Workload with(Count samples) const;
};

/// The operators of one micro-batch: forward, and for training also backward and the update.
Graph build_graph(const Workload& workload, MicroBatch micro_batch, Recompute recompute = Recompute::none);

/// The graph of the whole step.
Graph build_graph(const Workload& workload);

}  // namespace dfsim
