#include "graph/import/user_graph.h"
#include "tools/fuzz/input.h"

void dfsim::fuzz::read(std::string_view text) {
  for (const bool trains : {false, true}) read_user_graph({"graph.yaml", std::string(text)}, {}, trains);
}
