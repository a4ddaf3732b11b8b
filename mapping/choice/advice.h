#pragma once

#include <optional>
#include <string>

#include "base/limits.h"
#include "mapping/strategy.h"

namespace dfsim {

/// In units of the given dp x tp x pp.
constexpr Count most_tried_chips = 1 << 14;

/// The fewest chips that hold the job, or nothing if no number does. A given dp, tp, pp or ep is kept.
std::optional<Count> fewest_chips(Job job, const Strategy& strategy, Keys keys, Count most = limits::chips);

/// What would fit in place of a job that does not: more chips, a smaller batch or another memory.
std::string what_would_fit(const Job& job, const Strategy& strategy, const Keys& keys);

}  // namespace dfsim
