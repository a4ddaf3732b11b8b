#pragma once

#include "mapping/strategy.h"

namespace dfsim {

/// Runs the strategy's passes, with all settings given. Passes keep the `decisions` that are already made.
/// The checker follows each pass, and its RunError names the pass. A DoesNotFit says why only if it
/// `explains`.
Mapping decide(const Job& job, const Strategy& strategy, const Settings& settings, Decisions decisions = {},
               bool explains = true);

/// Turns a mapping into a checked program.
Program lower(const Mapping& mapping, const Strategy& strategy);

}  // namespace dfsim
