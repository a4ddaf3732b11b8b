#pragma once

#include <optional>
#include <set>
#include <vector>

#include "mapping/program/program.h"

namespace dfsim {

/// Counts the marked PEs in a rectangle. Replicas lie in strips of `area` side by side and are placed alike,
/// so a mark in any strip counts for all.
class PeMarks {
 public:
  PeMarks(const std::set<Point>& marked, Grid area);
  Count within(const Region& region) const;

 private:
  Count columns_;
  std::vector<std::int32_t> sums_;  ///< Of all marks above and to the left; empty without marks.
};

/// Places rectangles with at least the given numbers of live PEs in bands that snake across the area, so that
/// each touches the one before it. Gives nothing if they do not fit.
///
///     0 | 5 | 6
///     1 | 4 | 7
///     2 | 3 |
std::optional<std::vector<Region>> place_in_bands(const std::vector<Count>& sizes, Grid area,
                                                  const PeMarks& dead = {{}, {}});

}  // namespace dfsim
