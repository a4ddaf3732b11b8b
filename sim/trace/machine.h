#pragma once

#include <string>

#include "arch/system.h"

namespace dfsim::trace {

/// What a reader needs of a chip to draw it and its roofline, as JSON.
std::string describe_machine(const System& system);

}  // namespace dfsim::trace
