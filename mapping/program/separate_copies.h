#pragma once

#include "mapping/program/program.h"

namespace dfsim {

/// Slow chips tell the copies of a routine apart, and simulated side by side these would drift and never fall
/// into a period. So where copies on different chips exchange nothing, this makes one copy a routine of its
/// own, which each of them calls. The event core then simulates it once for each pattern of slow chips.
/// Routines get new ids.
void separate_copies(Program& program);

}  // namespace dfsim
