#pragma once

#include "mapping/strategy.h"

namespace dfsim {

/// The strategy that `mapping.strategy` names, or else the system's own.
const Strategy& find_strategy(const Keys& keys, const System& system);

/// That one, and where `keys` name none, also the others of `system.compiler.searched`.
std::vector<const Strategy*> open_strategies(const Keys& keys, const System& system);

/// A mapping that is known to fit.
struct Choice {
  Keys keys;  ///< The `mapping` section: the user's keys, and a value for each choice that they left open.
  Plan plan;  ///< After the deciding passes.
};

/// Settles what `keys` leave open, preferring what the strategy prefers. Throws DoesNotFit if nothing fits,
/// and takes the time to say why if it `explains`.
Choice choose_mapping(const Job& job, const Strategy& strategy, const Keys& keys, bool explains = true);

/// Runs the deciding passes with all settings given. Passes keep the `decisions` that are already made.
Plan decide(const Job& job, const Strategy& strategy, const Settings& settings, Decisions decisions = {},
            bool explains = true);

/// Runs the remaining passes. The checker follows each pass, and its RunError names the pass.
void lower(Plan& plan, const Strategy& strategy);

/// The ways to divide the job's chips into dp x tp x pp that agree with `keys`, the preferred first.
std::vector<Settings> divisions(const Job& job, const Strategy& strategy, const Keys& keys);

}  // namespace dfsim
