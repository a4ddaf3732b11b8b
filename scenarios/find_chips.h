#pragma once

#include "scenarios/scenario.h"

namespace dfsim {

/// Gives the scenario the fewest chips that hold it, in place of the `entry` that says `auto`.
void find_chips(Scenario& scenario, Entry entry);

}  // namespace dfsim
