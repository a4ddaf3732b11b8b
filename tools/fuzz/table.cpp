#include "studies/validation/measurements.h"
#include "tools/fuzz/input.h"

void dfsim::fuzz::read(std::string_view text) {
  static const ScratchFile file("table.csv");
  read_measurements({file.holding(text).string()}, {});
}
