#pragma once

#include "mapping/strategy.h"

namespace dfsim {

/// How a workload that no compiler touches is played: a collective, NoC traffic, or a stencil written by
/// hand. Null for the others.
const Strategy* uncompiled_strategy(const Workload& workload);

namespace passes {
void play_traffic(Plan& plan);
void fit_blocks(Plan& plan);
void exchange_halos(Plan& plan);
}  // namespace passes

}  // namespace dfsim
