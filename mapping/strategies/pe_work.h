#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mapping/lowering/builder.h"

namespace dfsim {

/// What one PE does between two messages, in a kernel that is written by hand.
struct PeWork {
  std::vector<Product> products;
  Count vector_flops = 0;
  Bytes sram;  ///< What it reads and writes.
  Count instructions = 0;
  double model_flops = 0;
  Count slices = 1;  ///< The task is one of so many equal parts of all this.
};

/// The resource of `count` PEs, each of which is a copy of a routine.
ResourceId single_pes(ProgramBuilder& builder, Count count);
TaskId pe_task(ProgramBuilder& builder, const PeWork& work, ResourceId pes, std::string name);
/// The time of that task on a PE without faults.
Seconds pe_time(const System& system, const CostModel& costs, const PeWork& work);

/// The hops between two PEs of a line that are so far apart.
Count hops_along(const System& system, Count distance);
/// A run of `hops` NoC links, or with none a ramp, that each of `copies` of a routine has to itself.
ResourceId own_links(ProgramBuilder& builder, std::string name, Count hops, Count copies);

/// Throws an InputError unless the chip has room for a `mapping.grid`.
void check_grid(Grid grid, const System& system);

}  // namespace dfsim
