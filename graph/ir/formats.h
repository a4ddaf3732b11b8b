#pragma once

#include <optional>

#include "base/format.h"

namespace dfsim {

/// The number format of each kind of data in a workload.
struct Formats {
  Format precision = Format::bf16;    ///< Of arithmetic.
  Format activations = Format::bf16;  ///< Between operators. It is never narrower than the arithmetic's.
  Format weights = Format::bf16;
  Format mlp_in_weights = Format::bf16;
  std::optional<Format> expert_weights;  ///< Of routed experts, where they differ from the others.
  Format kv = Format::bf16;
  Format accumulate = Format::fp32;  ///< Of partial sums.
  Format gradients = Format::fp32;   ///< Of the weights' gradients, as they are summed and sent.
  Format master_weights = Format::fp32;
};

}  // namespace dfsim
