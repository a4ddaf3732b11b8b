#pragma once

#include "base/schema.h"

namespace dfsim {

const Schema& system_schema();

}  // namespace dfsim
