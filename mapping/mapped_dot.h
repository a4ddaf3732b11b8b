#pragma once

#include <string>

#include "mapping/mapping.h"

namespace dfsim {

/// The stages of a decided mapping in Graphviz's DOT language, each with what its fullest chip runs for one
/// micro-batch.
std::string to_dot(const Mapping& mapping);

}  // namespace dfsim
