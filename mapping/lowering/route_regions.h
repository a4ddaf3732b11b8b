#pragma once

#include <vector>

#include "mapping/program/program.h"

namespace dfsim {

/// What one kernel sends to another for each micro-batch.
struct RegionFlow {
  Region from;
  Region to;
  Bytes bytes;
};

/// A static route: a bundle of parallel links, of which it has a fixed share.
struct RegionRoute {
  Bandwidth bandwidth;  ///< Its share on the most crowded link.
  Bandwidth alone;      ///< What the bundle would carry for it alone.
  Count hops;
};

/// Routes each flow from centre to centre, first along x, in a bundle as wide as the smaller kernel. Flows
/// that cross the same link share it in proportion to their bytes.
std::vector<RegionRoute> route_regions(const std::vector<RegionFlow>& flows, const System& system);

}  // namespace dfsim
