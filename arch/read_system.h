#pragma once

#include "arch/system.h"
#include "base/catalog.h"
#include "base/keys.h"

namespace dfsim {

const Catalog& system_catalog();

/// Reads the `system` section, whose base must be resolved.
System read_system(const Keys& keys);

/// The keys with each uncertain rate, bandwidth and capacity at the top of its range.
Keys at_optimistic_end(const Keys& keys);

}  // namespace dfsim
