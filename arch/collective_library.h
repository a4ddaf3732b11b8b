#pragma once

#include <vector>

#include "base/schema.h"

namespace dfsim {

/// How a software's collectives use the network, beyond their start (`overhead.collective`).
struct CollectiveLibrary {
  double efficiency = 1;
};

/// Its keys below `software`.
std::vector<KeySpec> collective_library_keys();
CollectiveLibrary read_collective_library(Reader& in);

}  // namespace dfsim
