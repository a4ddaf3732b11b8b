#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "arch/collective_library.h"
#include "base/catalog.h"
#include "base/format.h"

namespace dfsim {

/// How good a library's kernels are. Each share multiplies what the hardware can reach.
struct Kernels {
  double matrix_efficiency = 1;
  double attention_efficiency = 1;
  double expert_efficiency = 1;
  double vector_efficiency = 1;
  double cache_efficiency = 1;
  double softmax_efficiency = 1;
  Count attention_block = 0;   ///< Zero: attention is costed as products and a softmax.
  Bandwidth row_rate;          ///< Zero: PEs share a token's norm or activation.
  Seconds exchange_time;       ///< A PE's, to set up an exchange with other PEs.
  double temporary_share = 0;  ///< Of a PE's memory. Zero: a product's operands stream through it.
  Count pes_per_head = 0;      ///< The most that share one head's cache. Zero: no limit.
  bool masks_experts = false;
  bool replays = true;
  std::optional<Format> activations;
  std::optional<Format> gradients;
};

/// What it does with the SRAM that its kernels leave free.
struct SpareSram {
  bool keeps_activations = false;
  bool keeps_weights = false;
  bool prefetches = false;
};

/// The communication that it runs beside computation.
struct Overlap {
  bool dp = false;
  bool ep = false;
  bool pp = false;
  Count tp_pieces = 1;
  double pe_share = 0;
};

/// A compiler, a kernel library or an engine. It is the same on every chip that it runs on. Its fixed costs
/// are in the System's `overhead`, `host` and `compiler`, where the system's own keys win over them.
struct Software {
  std::string name;
  Kernels kernels;
  SpareSram spare_sram;
  Overlap overlap;
  CollectiveLibrary collectives;
  double reserved_share = 0;
  bool sequence_parallel = false;
  bool maps_by_hand = false;  ///< Whole graphs, so that the compiler's limits on unrolling do not bind.
  std::vector<std::string> parallelisms;

  /// Whether it has that `mapping` key's way of dividing work, so that dfsim may choose it.
  bool has(std::string_view parallelism) const { return std::ranges::contains(parallelisms, parallelism); }
};

const Schema& software_schema();
const Catalog& software_catalog();

/// Reads the `software` section, whose base must be resolved.
Software read_software(const Keys& keys);

/// Adds the `software` section to a resolved system's `keys`: what `given` names, or else the system's
/// default for `training` or for inference, or else the preset `otherwise`. It takes the place of a preset's
/// own costs.
void resolve_software(Keys& keys, Keys given, bool training, std::string_view otherwise);

/// The keys, with each cost of the software also below `system`, unless the system sets it.
Keys with_software_costs(Keys keys);

}  // namespace dfsim
