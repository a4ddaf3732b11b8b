#pragma once

#include <any>
#include <string_view>
#include <vector>

#include "mapping/choice/knobs.h"
#include "mapping/lowering/builder.h"

namespace dfsim {

/// A model of one compiler. It decides where work and data lie, and in which order work runs. It cannot write
/// a time: the ProgramBuilder charges the machine's costs, and the simulator adds them up.
struct Strategy {
  std::string_view name;
  std::string_view description;
  Layout layout;
  bool tensor_parallel = true;
  bool pipeline_parallel = true;
  /// Whether spare chips go to longer pipelines before they go to wider tp groups.
  bool prefers_stages = false;
  /// A promise that lets `search` prune: stages come from StageLowering and schedule_pipeline, and a layer
  /// takes the same time in any pipeline, or more if it is cut.
  bool serial_layers = false;
  /// The stages that it wants for a workload, where the user leaves pp open.
  Count (*fewest_stages)(const Workload& workload) = [](const Workload& /*workload*/) { return Count{1}; };

  /// Its own `mapping` keys, and their reader, whose result is `Mapping::options`.
  std::vector<KeySpec> keys;
  std::any (*read_options)(Reader& in, const Settings& shared) = nullptr;
  /// The keys that it uses, most important first. `settings` has the parallelism and the user's own values.
  std::vector<Knob> (*knobs)(const Job& job, const Settings& settings);

  /// The passes that make the Mapping. They run many times a scenario, so they should be cheap.
  std::vector<Pass> passes;
  /// What else `mapping.disable_passes` may name. The strategy asks `Settings::enables` about each.
  std::vector<std::string_view> optimisations;
  StepRoutines (*lower)(ProgramBuilder& builder);
};

const std::vector<Strategy>& strategies();

/// Adds a strategy and its keys. Call it before any scenario is read.
void add_strategy(Strategy strategy);

/// The `mapping` section: the shared keys, and those of every strategy.
const Schema& mapping_schema();

/// Without a strategy, the options of every one are checked and none is kept.
Settings read_settings(const Keys& keys, const System& system, const Strategy* strategy = nullptr);

}  // namespace dfsim
