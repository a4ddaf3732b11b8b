#pragma once

#include <string>

#include "mapping/mapping.h"

namespace dfsim {

/// The stages of a decided plan in Graphviz's DOT language, each with what its fullest chip runs for one
/// item.
std::string to_dot(const Plan& plan);

}  // namespace dfsim
