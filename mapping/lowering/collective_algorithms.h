#pragma once

#include <vector>

#include "mapping/lowering/peers.h"

namespace dfsim {

struct RowCollective {
  Collective kind;
  Bytes bytes;
  Row row;
  std::vector<CopyAxis> parallel;  ///< Further rows that do the same.
  bool scheduled;
};

/// Runs `mapping.algorithm` along one row, or else what suits its topology and the size.
RoutineId lower_along_row(ProgramBuilder& builder, const RowCollective& collective);

}  // namespace dfsim
