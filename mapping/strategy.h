#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mapping/mapping.h"

namespace dfsim {

/// A `mapping` key that a strategy uses, with the values to try where the user gave none: the preferred
/// first, the one that needs least memory last. With no values, the key has no default.
struct Knob {
  std::string key;
  std::vector<std::string> values;
};

/// A model of one compiler. It decides; it never works out how long a step takes.
struct Strategy {
  std::string_view name;
  std::string_view description;
  Layout layout;
  bool tensor_parallel = true;
  bool pipeline_parallel = true;
  /// Whether spare chips go to longer pipelines before they go to wider tp groups.
  bool prefers_stages = false;
  /// A promise that lets `search` prune: stages come from StageLowering and schedule_pipeline, layers run one
  /// after another, and a layer takes the same time in any pipeline, or more if it is cut. Level O3 is
  /// exempt.
  bool serial_layers = false;
  /// The keys that it uses, most important first. Of `settings`, dp, tp, pp and the user's own are set.
  std::vector<Knob> (*knobs)(const Job& job, const Settings& settings);
  /// The passes that settle whether the job fits, and then those that make the program.
  std::vector<Pass> deciding;
  std::vector<Pass> lowering;
};

/// All strategies. A program that links the library may append its own.
std::vector<Strategy>& strategies();

}  // namespace dfsim
