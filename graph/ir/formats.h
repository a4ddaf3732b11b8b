#pragma once

#include "base/format.h"

namespace dfsim {

/// The number format of each kind of data in a workload.
struct Formats {
  Format precision = Format::bf16;    ///< Of arithmetic.
  Format activations = Format::bf16;  ///< Between operators. It is never narrower than the arithmetic's.
  Format weights = Format::bf16;
  Format mlp_in_weights = Format::bf16;
  Format expert_weights = Format::bf16;
  Format kv = Format::bf16;
  Format accumulate = Format::fp32;  ///< Of partial sums and summed gradients.
  Format master_weights = Format::fp32;
};

}  // namespace dfsim
