#pragma once

#include "base/format.h"

namespace dfsim {

/// The number format of each kind of data in a workload.
struct Formats {
  Format precision = Format::bf16;  ///< Of activations and arithmetic.
  Format weights = Format::bf16;
  Format mlp_in_weights = Format::bf16;
  Format kv = Format::bf16;
  Format accumulate = Format::fp32;  ///< Of partial sums and summed gradients.
  Format master_weights = Format::fp32;
};

}  // namespace dfsim
