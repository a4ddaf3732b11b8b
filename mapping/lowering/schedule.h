#pragma once

#include <vector>

#include "mapping/lowering/launches.h"
#include "mapping/lowering/stages.h"

namespace dfsim {

/// Orders the micro-batches of a step over the stages. With `scheduled`, a pipeline that only runs forward
/// gets a fixed start for every micro-batch on every stage.
StepRoutines schedule_pipeline(ProgramBuilder& builder, const std::vector<StageCode>& code,
                               bool scheduled = false);

/// The lowering of a strategy whose stages launch one kernel after another.
StepRoutines launch_kernels(ProgramBuilder& builder, const KernelRules& rules = {});

}  // namespace dfsim
