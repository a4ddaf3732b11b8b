#pragma once

#include "mapping/lowering/block_lowering.h"

namespace dfsim {

struct KernelRules {
  /// Whether an operator joins the kernel of the one before it. Without this, none does.
  std::function<bool(const Op& previous, const Op& next)> fuses;
  /// The routine that runs a kernel PE by PE, or `none` to make it a single task on all PEs.
  std::function<RoutineId(const Block& kernel)> routine_of;
  bool lays_out_inputs = false;  ///< Each kernel follows others, which lay its input out for it.
};

/// A LowerOps that launches kernels one after another.
LowerOps kernel_by_kernel(ProgramBuilder& builder, KernelRules rules = {});

}  // namespace dfsim
