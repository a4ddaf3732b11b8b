#pragma once

#include "mapping/strategy.h"

namespace dfsim {

/// How a workload that no compiler touches is simulated: a collective, NoC traffic, or a stencil written by
/// hand. Null for the others.
const Strategy* uncompiled_strategy(const Workload& workload);

/// Collectives among the PEs of one chip.
Strategy pe_collective_strategy();
StepRoutines send_traffic(ProgramBuilder& builder);
Strategy halo_strategy();

}  // namespace dfsim
