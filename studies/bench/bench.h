#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "scenarios/result_json.h"
#include "studies/workers.h"

namespace dfsim {

/// The two tiers of DABench-LLM (arXiv:2601.19904) on one system.
struct Bench {
  Json about;              ///< The system's peaks, the workload, and the `advice`.
  std::vector<Json> rows;  ///< `tier`, `series`, `x`, `label` and a flat result.
};

/// `keys` name the system, and may change the model, the workload and the mapping that all series start from.
/// Throws DoesNotFit if not even one layer runs.
Bench bench(const Keys& keys, int workers, const RunCounter& progress = {});

/// What a bench's own rows support, in sentences.
std::vector<std::string> advice_of(const Bench& bench);

}  // namespace dfsim
