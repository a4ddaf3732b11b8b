#pragma once

#include <optional>
#include <vector>

#include "mapping/program/program.h"

namespace dfsim {

/// Places rectangles of at least the given sizes in bands that snake across the area, so that each touches
/// the one before it. Gives nothing if they do not fit.
///
///     0 | 5 | 6
///     1 | 4 | 7
///     2 | 3 |
std::optional<std::vector<Region>> place_in_bands(const std::vector<Count>& sizes, Grid area);

}  // namespace dfsim
