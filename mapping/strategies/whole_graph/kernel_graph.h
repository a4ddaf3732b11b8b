#pragma once

#include <map>
#include <vector>

#include "mapping/mapping.h"

namespace dfsim {

/// A forward operator with its gradient and update. All layers' instances of it are alike.
struct KernelKind {
  const Block* block;
  std::array<std::vector<const Op*>, 3> ops;  ///< By Phase.
  std::vector<Bytes> stored;                  ///< By memory, the PEs' own first.
  Bytes gradients;
  Bytes stash;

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

KernelGraph unroll(const Plan& plan);

/// What a kernel reads and writes of each off-chip memory for one item. Activations pass between kernels.
std::map<TierId, double> off_chip_bytes(const Plan& plan, const KernelKind& kind, Phase phase);
/// How long that takes where memories are stacked over the kernel's own PEs.
Seconds stacked_time(const Plan& plan, const KernelKind& kind, Phase phase, Count pes);

/// The part of a chip that one replica may place its kernels in.
inline Grid replica_area(const Plan& plan) {
  return {plan.system().pe.grid.x / plan.settings.replicas, plan.system().pe.grid.y};
}

}  // namespace dfsim
