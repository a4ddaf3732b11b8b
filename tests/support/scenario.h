#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "scenarios/run.h"

namespace dfsim::test {

/// Reads a command line such as "system=cs2 workload.batch=4". Write quantities without a space: 50GB/s.
inline Scenario scenario_of(const std::string& arguments) {
  std::vector<std::string> words;
  for (const std::string_view word : split(arguments, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return read_scenario(load_keys(words));
}

inline Result run_line(const std::string& arguments) {
  return run(scenario_of(arguments));
}
inline double time_of(const std::string& arguments) {
  return run_line(arguments).metrics.time_s;
}

inline std::string example(const std::string& name) {
  return DFSIM_SOURCE_DIR "/scenarios/examples/" + name + ".yaml";
}

}  // namespace dfsim::test
