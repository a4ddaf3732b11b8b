#pragma once

#include "arch/system.h"
#include "base/catalog.h"
#include "base/keys.h"

namespace dfsim {

const Catalog& system_catalog();

/// Rejects a `null` among `changes` that is misspelt, or names a tier, level or rate that `base` lacks.
void check_removals(const Keys& base, const Keys& changes);

/// Reads the `system` and `software` sections, whose bases must be resolved.
System read_system(const Keys& keys);

/// The keys with each uncertain rate, bandwidth and capacity at the top of its range.
Keys at_optimistic_end(const Keys& keys);

}  // namespace dfsim
