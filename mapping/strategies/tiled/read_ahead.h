#pragma once

#include <map>
#include <string>

#include "mapping/lowering/builder.h"

namespace dfsim {

/// Bytes of a product's weights, by the names of its block and its operator.
using ReadAhead = std::map<std::pair<std::string, std::string>, double>;

/// The weights that reach the cores' buffers before their product starts, since the memory idles during
/// collectives and launches. Empty unless the software prefetches.
ReadAhead plan_read_ahead(const ProgramBuilder& builder);

}  // namespace dfsim
