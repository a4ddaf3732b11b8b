#pragma once

#include "arch/system.h"
#include "graph/workload.h"
#include "mapping/program/ticks.h"

namespace dfsim {

/// What operators take on a group of PEs, with their operands on the chip.
struct OpCost {
  Seconds compute;
  Seconds memory;         ///< Reading and writing SRAM.
  Seconds noc;            ///< Spreading operands and reducing partial sums.
  Seconds latency;        ///< Of crossing the group.
  double flops = 0;       ///< That are executed.
  double sram_bytes = 0;  ///< Each operand once.
  double noc_byte_hops = 0;
  Count pes = 0;  ///< That have work.
  /// The exchanges that follow one another. On a bulk-synchronous chip each has a barrier and a start.
  Count supersteps = 0;
  double footprint = 0;  ///< The bytes of operands and sums that pass through the busiest PE.
};

/// The one cost model that every strategy uses.
class CostModel {
 public:
  CostModel(const System& system, const Workload& workload);

  /// With `experts_apart`, each of an operator's experts has an equal share of its PEs, and lends it to none.
  OpCost of(const Block& block, const Op& op, Count pes, bool experts_apart = false) const;
  /// The elapsed time of a cost, under what limits it.
  std::array<Seconds, cause_count> elapsed(const OpCost& cost) const;
  /// The cost of an operator that takes a sequence's `tokens` one after another.
  OpCost token_by_token(OpCost cost, const Block& block, const Op& op, Count tokens) const;
  Seconds total(const OpCost& cost) const;
  /// How long one PE takes to add so many bytes of activations to as many others.
  Seconds sum(Bytes bytes) const;
  /// The datasheet rate of one PE that no operator can beat.
  FlopRate peak() const { return peak_; }

 private:
  OpCost fused_attention(const Op& op, Count pes) const;
  OpCost products(const std::vector<Product>& shapes, Count pes, bool grouped) const;
  OpCost busiest_expert(const Op& op, Count pes) const;
  OpCost product(const Product& shape, Count pes) const;
  OpCost one_pass(const Product& shape, Count pes) const;
  OpCost partition(const Product& shape, Count pes, Count k_ways, bool stationary) const;

  const System* system_;
  Formats formats_;

  double density_;
  double matrix_rate_;  ///< Of one PE, for products with weights.
  double attention_rate_;
  double vector_rate_;
  FlopRate peak_;
};

}  // namespace dfsim
