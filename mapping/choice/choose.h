#pragma once

#include <vector>

#include "mapping/compile.h"

namespace dfsim {

/// The strategy that `mapping.strategy` names, or else the system's own.
const Strategy& find_strategy(const Keys& keys, const System& system);

/// That one, and where `keys` name none, also the others of `system.compiler.searched`.
std::vector<const Strategy*> open_strategies(const Keys& keys, const System& system);

/// A mapping that is known to fit.
struct Choice {
  Keys keys;  ///< The `mapping` section: the user's keys, and a value for each choice that they left open.
  Mapping mapping;
  Count attempts = 1;  ///< How many mappings were decided on the way.
};

/// The strategies that a run compares: those of `system.compiler.inference` for inference, if `keys` name
/// none.
std::vector<const Strategy*> default_strategies(const Keys& keys, const Job& job);

/// What the decode steps of `generate` keep of the prefill's decisions.
Decisions decisions_for_decoding(const Mapping& prefill);

/// Settles what `keys` leave open, preferring what the strategy prefers. Throws DoesNotFit if nothing fits,
/// and takes the time to say why if it `explains`.
Choice choose_mapping(const Job& job, const Strategy& strategy, const Keys& keys, bool explains = true);

/// The ways to divide the job's chips into dp x tp x pp that agree with `keys`, the preferred first.
std::vector<Parallelism> parallelisms(const Job& job, const Strategy& strategy, const Keys& keys);

}  // namespace dfsim
