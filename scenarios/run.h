#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "scenarios/scenario.h"
#include "sim/metrics.h"

namespace dfsim {

/// Each is absent where the workload has no such thing.
struct Rates {
  std::optional<double> tokens_per_s;
  std::optional<double> tokens_per_round;
  std::optional<double> samples_per_s;
  std::optional<double> tokens_per_s_per_user;
  std::optional<double> ttft_s;
  std::optional<double> mean_latency_s;
  std::optional<double> delivered_flops_per_s;
  std::optional<double> flops_per_s;
  std::optional<double>
      share_of_peak;  ///< Of the work that is done: masked scores and skipped zeros are none.
};

struct Result {
  Scenario scenario;                   ///< With the mapping's choices among its keys.
  std::optional<std::string> refusal;  ///< Why it does not fit, and what would.
  Count chips_used = 0;
  Metrics metrics;
  Rates rates;
  Flops flops;
  double executed_flops = 0;
  Seconds hardware_bound;
  Seconds first_token;
  Seconds first_token_bound;
  double arithmetic_intensity = 0;
  Count sections = 0;
  Count sampled_steps = 0;  ///< If not all decode steps were simulated.
};

struct RunOptions {
  std::optional<std::filesystem::path> trace;
  bool advise = true;                                 ///< Looks for what would fit, if the scenario does not.
  std::optional<std::filesystem::path> graph;         ///< For Graphviz. It is written even if nothing fits.
  std::optional<std::filesystem::path> mapped_graph;  ///< The same after sharding and cutting.
  std::optional<std::filesystem::path> mapping;       ///< For `mapping.file`.
  std::function<void(std::string_view state)>
      progress;  ///< Hears what the run is doing, many times a second.
};

/// Maps a scenario and simulates it. A scenario that does not fit is a result, and leaves no trace.
Result run(Scenario scenario, const RunOptions& options = {});

}  // namespace dfsim
