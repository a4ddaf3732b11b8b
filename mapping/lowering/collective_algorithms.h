#pragma once

#include "mapping/lowering/collective_costs.h"

namespace dfsim {

/// The messages of a collective along one row.
RoutineId lower_along_row(ProgramBuilder& builder, const RowPlan& plan);

/// The software's handshake before a call at the peak rate: an empty message from each member to the next.
RoutineId lower_rendezvous(ProgramBuilder& builder, RowCollective collective);

}  // namespace dfsim
