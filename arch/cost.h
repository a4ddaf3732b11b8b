#pragma once

#include "arch/system.h"
#include "base/keys.h"

namespace dfsim {

/// Of all chips of a design.
struct DesignCost {
  double area_m2 = 0;  ///< Of their dies.
  double usd = 0;      ///< Of dies, packages, memories and links.
};

/// Prices every rate and capacity of a system by the parameters in `system.cost`; docs/studies.md states the
/// model. `keys` are the resolved ones that `system` was read from.
DesignCost cost_of(const Keys& keys, const System& system, Count chips);

}  // namespace dfsim
