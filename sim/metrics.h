#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/simulate.h"

namespace dfsim {

/// How busy one link, memory channel or group of PEs was.
struct ResourceUse {
  std::string name;
  Cause cause;
  Count chip;
  Count port;
  double busy_s;
  double waited_s;
  double bytes;
};

/// What a run shows, in SI units. The steps of a longer workload add up.
struct Metrics {
  double time_s = 0;
  double bound_s = 0;
  std::array<double, cause_count> time_by_cause{};
  std::array<double, cause_count> bound_by_cause{};
  double launch_s = 0;  ///< With `sampling_s`, a part of the latency.
  double sampling_s = 0;
  /// The time of PEs that each operator takes, over all layers and chips, as if it never waited.
  std::map<std::string, double> pe_seconds;
  double dynamic_joules = 0;
  double transfers = 0;
  double transfer_time_s = 0;  ///< The sum over all transfers.
  Count events = 0;
  /// DABench-LLM's equations 1 to 4, each multiplied by `time_s`.
  double compute_allocation = 0;
  double memory_allocation = 0;
  double load_balance = 0;
  std::map<TierId, double> peak_bytes;  ///< On the fullest chip.
  std::map<TierId, double> moved_bytes;
  std::vector<ResourceUse> busiest_links;

  void add(const Metrics& step, double times);
};

Metrics measure(const Program& program, const Outcome& outcome, const System& system);

}  // namespace dfsim
