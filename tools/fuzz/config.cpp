#include "graph/transformer/model.h"
#include "graph/transformer/transformer.h"
#include "tools/fuzz/input.h"

void dfsim::fuzz::read(std::string_view text) {
  static const ScratchFile file("config.json");
  parameter_count(read_model(model_catalog().resolve(file.holding(text).string())));
}
