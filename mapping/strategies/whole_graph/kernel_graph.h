#pragma once

#include <vector>

#include "mapping/cost/memory_traffic.h"

namespace dfsim {

/// A forward operator with its gradient and update. All layers' instances of it are alike.
struct KernelKind {
  const Block* block;
  std::array<std::vector<const Op*>, 3> ops;  ///< By Phase.
  std::vector<Bytes> stored;                  ///< By memory, the PEs' own first.
  Bytes gradients;
  Bytes stash;
  /// It takes a micro-batch in so many turns: the tokens that a draft has proposed follow one another
  /// closely.
  Count turns = 1;

  const Op& forward() const { return *ops[0].front(); }
};

/// The graph unrolled: a kernel for each instance of each operator.
struct KernelGraph {
  struct Kernel {
    int kind;
    Count layer;
    Count slot;       ///< The chip of the pipeline that it lies on.
    Count depth = 0;  ///< The kernels on the longest way from it to the end.
  };
  struct Edge {
    int from;
    int to;
    Bytes bytes;
    bool exchanged = false;  ///< Between the replicas that share a layer's experts.
  };
  std::vector<KernelKind> kinds;
  std::vector<Kernel> kernels;
  std::vector<Edge> edges;  ///< In the order of their targets.
};

KernelGraph unroll(const Mapping& mapping);

/// What a kernel reads and writes off the chip for one micro-batch. Of activations, only the stash goes
/// there.
MemoryTraffic traffic_of(const Mapping& mapping, const KernelKind& kind, Phase phase);

/// The PEs whose part of a memory holds so many bytes.
Count pes_to_hold(Bytes bytes, TierId tier, const System& system);

/// The part of a chip that one replica may place its kernels in.
inline Grid replica_area(const Mapping& mapping) {
  return {mapping.system().pe.grid.x / mapping.settings.replicas, mapping.system().pe.grid.y};
}

}  // namespace dfsim
