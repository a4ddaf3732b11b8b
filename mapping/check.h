#pragma once

#include "mapping/mapping.h"

namespace dfsim {

/// Checks as much of a mapping as exists so far, and throws a RunError that says what is wrong: operators out
/// of order, work that is in no stage, or an overfull memory.
void check(const Mapping& mapping);

/// The same for the program that it was lowered to: a dangling id, PEs outside the chip, or lost FLOPs.
void check(const Program& program, const Mapping& mapping);

}  // namespace dfsim
