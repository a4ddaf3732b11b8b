#pragma once

#include <functional>

#include "base/units.h"

namespace dfsim {

/// Simulates enough of the steps from `first` to `last`, each once at most, that lines between their times
/// give the sum of all within 0.1%. `simulate` returns a step's time, which should not fall as the cache
/// grows.
void sample_steps(Count first, Count last, const std::function<double(Count step)>& simulate);

}  // namespace dfsim
