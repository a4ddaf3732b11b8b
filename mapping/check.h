#pragma once

#include "mapping/mapping.h"

namespace dfsim {

/// Checks as much of a plan as exists so far, and throws a RunError that says what is wrong: operators out of
/// order, work that is in no stage, regions that overlap, an overfull memory, FLOPs that went missing.
void check(const Plan& plan);

}  // namespace dfsim
