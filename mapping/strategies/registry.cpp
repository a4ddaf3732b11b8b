#include <utility>

#include "mapping/strategies/builtin.h"

namespace dfsim {
namespace {

struct Registry {
  std::vector<Strategy> strategies;
  Schema schema{"mapping", shared_mapping_keys()};

  void add(Strategy strategy) {
    // Strategies may have a key in common.
    for (const KeySpec& key : strategy.keys) {
      if (schema.find(key.key) == nullptr) schema.keys.push_back(key);
    }
    strategies.push_back(std::move(strategy));
  }
};

Registry& registry() {
  static Registry all = [] {
    Registry builtin;
    for (const auto make :
         {whole_graph_strategy, weight_streaming_strategy, sections_strategy, pipeline_strategy,
          static_strategy, tiled_strategy, kernels_strategy, mesh_strategy})
      builtin.add(make());
    return builtin;
  }();
  return all;
}

}  // namespace

const std::vector<Strategy>& strategies() {
  return registry().strategies;
}

void add_strategy(Strategy strategy) {
  registry().add(std::move(strategy));
}

const Schema& mapping_schema() {
  return registry().schema;
}

Settings read_settings(const Keys& keys, const System& system, const Strategy* strategy) {
  Reader in(keys, mapping_schema());
  Settings settings = read_shared_settings(in, system);
  if (strategy != nullptr && strategy->read_options != nullptr)
    settings.options = strategy->read_options(in, settings);
  for (const Strategy& any : strategies()) {
    if (strategy == nullptr && any.read_options != nullptr) any.read_options(in, settings);
  }
  return settings;
}

}  // namespace dfsim
