#pragma once

#include <string>

#include "base/yaml.h"
#include "mapping/mapping.h"

/// A mapping as a file: the `mapping` keys, and what the passes decided, by the names of operators.
namespace dfsim {

struct OwnMapping {
  Keys keys;     ///< Below `mapping`.
  Keys decided;  ///< For Job::own_mapping.
};

/// `keys` are the `mapping` section that the plan was decided with.
std::string write_own_mapping(Keys keys, const Plan& plan);
OwnMapping read_own_mapping(const Listing& file);

/// Turns the job's own mapping into decisions about the plan's graph, which later passes keep.
void adopt_own_mapping(Plan& plan);

/// Once the stages are known: the regions of a chip are apart, and each holds its kernel's data.
void check_own_regions(const Plan& plan);

}  // namespace dfsim
