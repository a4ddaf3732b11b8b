#pragma once

#include "mapping/mapping.h"

namespace dfsim::passes {

/// Gives each kernel the PEs that even out throughput and hold its data, and a rectangle next to its
/// neighbours'.
void allocate_and_place(Plan& plan);

/// Routes between the kernels, and makes a lane of each.
void connect_kernels(Plan& plan);

}  // namespace dfsim::passes
