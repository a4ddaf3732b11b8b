#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/keys.h"

namespace dfsim {

/// One measured value, and the scenario that it was measured on.
struct Measurement {
  std::string id;
  std::string group;
  std::string grade;
  std::string source;
  std::string note;  ///< With the cells of the columns that are no keys.
  std::string metric;
  double value = 0;  ///< Zero if it cannot be read.
  Keys keys;
  std::optional<std::string> problem;  ///< Why the row cannot be read.

  /// Grade C is a claim, or in doubt: it is shown, but neither fitted nor scored.
  bool is_sound() const { return grade != "C"; }
  bool is_rate() const { return metric.find("_per_s") != std::string::npos; }
  bool is_time_or_rate() const { return is_rate() || metric == "time_s" || metric == "ttft_s"; }
};

/// The rows of the files, or with none those that ship with dfsim. `changes` are laid over each row's keys.
std::vector<Measurement> read_measurements(const std::vector<std::string>& files, const Keys& changes = {});

}  // namespace dfsim
