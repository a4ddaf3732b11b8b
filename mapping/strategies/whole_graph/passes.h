#pragma once

#include "mapping/lowering/builder.h"

namespace dfsim {

enum class Arrangement : std::uint8_t { adjacent, shuffled };
constexpr auto names(Arrangement /*tag*/) {
  return name_list("adjacent", "shuffled");
}

/// What kernels are sized for: an even pace, the sum of their times, or both as the step's micro-batches
/// weigh them.
enum class Allocation : std::uint8_t { pace, latency, both };
constexpr auto names(Allocation /*tag*/) {
  return name_list("pace", "latency", "both");
}

struct WholeGraphOptions {
  Arrangement arrangement = Arrangement::adjacent;
  Count seed = 1;
  Allocation allocation = Allocation::pace;
};

namespace passes {

/// Takes the regions that `mapping.file` gives, once they are apart and each holds its kernel's data.
void adopt_regions(Mapping& mapping);

/// Cuts the stages so that their kernels ask for equally many PEs.
void balance_demand(Mapping& mapping);

/// Gives each kernel the PEs that hold its data and suit the allocation, and a rectangle next to its
/// neighbours'.
void allocate_and_place(Mapping& mapping);

}  // namespace passes

/// Routes between the kernels, and makes a thread of each.
StepRoutines connect_kernels(ProgramBuilder& builder);

}  // namespace dfsim
