#pragma once

#include <string>

#include "mapping/mapping.h"

namespace dfsim {

/// The stages of a decided mapping in Graphviz's DOT language, each with what its fullest chip runs for one
/// item.
std::string to_dot(const Mapping& mapping);

}  // namespace dfsim
