#pragma once

#include "scenarios/result_json.h"
#include "studies/workers.h"

namespace dfsim {

/// Runs the scenario again with each hardware parameter `factor` times better, and ranks them by the time
/// saved. What the scenario leaves open is chosen anew each time, which is how more memory can gain.
Json sensitivity(const Keys& keys, double factor, int workers, const RunCounter& progress = {});

}  // namespace dfsim
