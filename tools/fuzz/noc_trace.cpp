#include "graph/traffic.h"
#include "tools/fuzz/input.h"

void dfsim::fuzz::read(std::string_view text) {
  parse_noc_trace(text, "trace.json");
}
