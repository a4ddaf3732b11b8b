#pragma once

#include "arch/system.h"
#include "base/schema.h"
#include "graph/workload.h"

namespace dfsim {

/// Where a trace keeps the text of `workload.file`.
constexpr const char* stored_workload_file = "workload_file";

const Schema& workload_schema();

/// Reads the `workload` section, and adds to `keys` the defaults that it takes and the resolved `model`.
Workload read_workload(Keys& keys, const Keys& model, const System& system);

}  // namespace dfsim
