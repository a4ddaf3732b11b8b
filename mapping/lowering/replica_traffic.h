#pragma once

#include <vector>

#include "mapping/mapping.h"

namespace dfsim {

/// A collective over a group of chips. `bytes` is the whole buffer on one chip.
struct Exchange {
  Collective kind;
  Bytes bytes;
  Count members;
  Count stride;
  Count copies_a_token = 1;  ///< In an all-to-all: the experts that each token is sent to.

  friend auto operator<=>(const Exchange&, const Exchange&) = default;
};
using Exchanges = std::vector<Exchange>;

/// What the replicas exchange of one segment's weights and gradients in training.
struct ReplicaTraffic {
  /// For each micro-batch, under FSDP: before either pass, and after the backward one.
  Exchanges gather;
  Exchanges scatter;
  /// Once a step: before the optimiser, and after it.
  Exchanges sum_gradients;
  Exchanges spread_weights;
};

/// Of one pass through the segment.
ReplicaTraffic replica_traffic(const Mapping& mapping, const Segment& segment);

/// Adds `more`, `times` over and divided in `parts`. Exchanges of one kind and group become one.
void merge(Exchanges& into, const Exchanges& more, Count times = 1, Count parts = 1);

}  // namespace dfsim
