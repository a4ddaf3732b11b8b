#pragma once

#include "arch/system.h"
#include "base/keys.h"
#include "graph/workload.h"

namespace dfsim {

/// What is asked: a workload on so many chips of a system. Nothing in the mapper changes it.
struct Job {
  System system;
  Count chips = 1;
  Workload workload;
  Keys own_mapping;  ///< The `shards`, `cuts` and `regions` of `mapping.file`.
};

}  // namespace dfsim
