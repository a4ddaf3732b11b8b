#pragma once

#include <cstdint>

#include "base/names.h"

namespace dfsim {

/// Where the PEs send synthetic traffic: anywhere else, from (x, y) to (y, x), to the centre, to all four
/// neighbours.
enum class Pattern : std::uint8_t { uniform, transpose, hotspot, neighbor };
constexpr auto names(Pattern /*tag*/) {
  return name_list("uniform", "transpose", "hotspot", "neighbor");
}

}  // namespace dfsim
