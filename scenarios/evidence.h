#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/scenario.h"

namespace dfsim {

/// How far a result can be trusted.
struct Expectation {
  std::optional<double>
      error;       ///< The mean cross-validated error of its family, strategy and kind of workload.
  Count rows = 0;  ///< That the error is of.
  std::vector<std::string> outside;  ///< The keys whose values no validated row had.
  std::string subject;               ///< What there is no evidence of, if there is none.
};

/// From the system's own `validation` section, or else the evidence that ships. The mapping must be chosen.
Expectation expectation_of(const Scenario& scenario);

/// A row's scenario, and its error under a fit that did not see it.
struct HeldOutRow {
  Keys keys;
  double error;
};

/// A `system.validation` section: for each strategy and kind of workload, the error and what the rows
/// covered.
Keys describe_evidence(const std::vector<HeldOutRow>& rows, const std::string& family);

/// What a section covers of each key that it does not list: a size's two ends, or a choice's one value.
std::map<std::string, std::vector<std::string>> usual_covers();

}  // namespace dfsim
