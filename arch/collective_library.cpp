#include "arch/collective_library.h"

namespace dfsim {

std::vector<KeySpec> collective_library_keys() {
  return {{"collectives.efficiency", types::share(), "1",
           "The share of a link's payload rate that its messages reach"}};
}

CollectiveLibrary read_collective_library(Reader& in) {
  return {.efficiency = in.number("collectives.efficiency")};
}

}  // namespace dfsim
