#pragma once

#include "mapping/lowering/builder.h"

namespace dfsim {

enum class Arrangement : std::uint8_t { adjacent, shuffled };
constexpr auto names(Arrangement /*tag*/) {
  return name_list("adjacent", "shuffled");
}

struct WholeGraphOptions {
  Arrangement arrangement = Arrangement::adjacent;
  Count seed = 1;
};

namespace passes {

/// Takes the regions that `mapping.file` gives, once they are apart and each holds its kernel's data.
void adopt_regions(Mapping& mapping);

/// Gives each kernel the PEs that even out throughput and hold its data, and a rectangle next to its
/// neighbours'.
void allocate_and_place(Mapping& mapping);

}  // namespace passes

/// Routes between the kernels, and makes a thread of each.
StepRoutines connect_kernels(ProgramBuilder& builder);

}  // namespace dfsim
