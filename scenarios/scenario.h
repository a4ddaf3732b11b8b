#pragma once

#include <string>
#include <vector>

#include "base/schema.h"
#include "mapping/strategy.h"

namespace dfsim {

/// A checked scenario.
struct Scenario {
  Keys given;
  /// With bases laid out and defaults filled in, except for what the mapping has yet to choose.
  Keys keys;
  Job job;
  bool names_software = false;  ///< Otherwise it is the system's default.
  bool fold = true;
  double effort = 1;               ///< Of the descent, in those of a usual run.
  bool descends = true;            ///< Otherwise open keys of the mapping take the first values that fit.
  std::string mapping_text;        ///< Of `mapping.file`.
  std::vector<std::string> notes;  ///< What the user should know of how it was read.
};

struct Arguments {
  std::vector<std::string> files;
  Keys changes;
};
/// Tells a command's files from its KEY=VALUE arguments.
Arguments sort_arguments(const std::vector<std::string>& arguments);

/// The keys of a scenario file or a trace, with KEY=VALUE arguments laid over them.
Keys load_keys(const std::vector<std::string>& arguments);

/// Lays `changes` over a scenario's keys. `system=cs2` stands for `system.base=cs2`, and so for `model`.
void overlay(Keys& keys, const Keys& changes);

/// The `system` and `software` sections of a scenario, with their bases and defaults laid out.
Keys resolve_machine(const Keys& given);

/// Throws an InputError for the first thing that is wrong.
Scenario read_scenario(const Keys& given);

const Strategy& strategy_of(const Scenario& scenario);

/// Of the keys that belong to no section.
const Schema& top_schema();
const Schema& engine_schema();
/// Of `system`, `software`, `model`, `workload`, `mapping` and `engine`.
std::vector<const Schema*> all_schemas();
/// Of a whole key, such as `system.clock`. Null if no schema has it.
const KeySpec* spec_of(std::string_view key);

}  // namespace dfsim
