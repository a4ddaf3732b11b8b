#pragma once

#include <vector>

#include "mapping/lowering/stages.h"

namespace dfsim {

/// Orders the items of a step over the stages, and completes the program. With `scheduled`, a pipeline
/// that only runs forward gets a fixed start for every item on every stage.
void schedule_pipeline(Machine& machine, const std::vector<StageCode>& code, bool scheduled = false);

/// Makes `pipeline`, the routine of one replica's items, the program's step: `path` is the same for a single
/// item, and `update` follows it in training.
void complete_step(Machine& machine, RoutineId pipeline, RoutineId path, RoutineId update);

}  // namespace dfsim
