#pragma once

#include "base/yaml.h"
#include "graph/ir/formats.h"
#include "graph/ir/graph.h"

namespace dfsim {

/// Reads a user's operators, as the forward graph of one sample. Throws an InputError that names a cycle, a
/// dangling edge or shapes that do not go together.
Graph read_user_graph(const Listing& file, const Formats& formats, bool trains);

}  // namespace dfsim
