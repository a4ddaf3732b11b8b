#pragma once

#include <string>
#include <vector>

#include "base/schema.h"

namespace dfsim {

/// How a software's collectives use the network, beyond their start (`overhead.collective`).
struct CollectiveLibrary {
  double efficiency = 1;
  Seconds step_latency;  ///< Added to each hop of the network's first level.
  Seconds outer_step_latency;
  /// A call either waits this long and then runs at the peak rate, or is eager and runs at a share of it.
  Seconds rendezvous;
  double eager_efficiency = 1;
  /// As `mapping.algorithm` names them: for the network's first level, and for those above it.
  std::vector<std::string> algorithms;
  std::vector<std::string> outer_algorithms;
};

/// Its keys below `software`.
std::vector<KeySpec> collective_library_keys();
CollectiveLibrary read_collective_library(Reader& in);

}  // namespace dfsim
