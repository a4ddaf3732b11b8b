#pragma once

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "base/schema.h"

namespace dfsim {

/// A place in a grid of PEs or routers.
struct Point {
  Count x = 0;
  Count y = 0;
  friend auto operator<=>(Point, Point) = default;
};

/// Defects and variation. Every chip has the same dead and slow PEs, and a dead PE's router still works.
struct Faults {
  std::set<Point> dead_pes;
  std::set<Point> slow_pes;
  std::set<std::pair<Point, Point>>
      dead_links;  ///< Between neighbouring routers, the lesser first; both ways.
  std::set<Count> listed_slow_chips;
  double slow_chip_share = 0;
  double slowdown = 1;
  Count seed = 1;

  bool is_dead(Point a, Point b) const { return dead_links.contains(std::minmax(a, b)); }
  /// In ascending order.
  std::vector<Count> slow_chips(Count chips) const;
};

/// Reads a list of places, each of which may be several, such as [3x4, 0x7+0x8].
std::vector<std::vector<Point>> read_point_groups(Reader& in, const std::string& key);

/// Reads `system.faults`, and draws what it gives as shares.
Faults read_faults(Reader& in, Grid pes, Grid routers);

}  // namespace dfsim
