#pragma once

#include <vector>

#include "mapping/mapping.h"

namespace dfsim {

enum class Level : std::uint8_t { o0, o1, o3 };
constexpr auto names(Level /*tag*/) {
  return name_list("O0", "O1", "O3");
}

struct SectionOptions {
  Level level = Level::o1;
};

/// How a section streams its work, and what its operators take of the chip.
class SectionRules {
 public:
  explicit SectionRules(const Mapping& mapping);

  /// The parts in which a micro-batch flows through a section.
  Count slices() const { return slices_; }
  /// Whether weights are loaded before the first slice, since several tiles of tokens use them.
  bool keeps_weights() const { return keeps_weights_; }
  /// The tokens of a slice that an operator has to take one after another.
  double serial_tokens() const { return by_hand_ ? 0 : real(rows_) / real(slices_); }
  Count compute_budget() const { return budget_; }
  Count least_compute_units(const Op& op) const;
  Count most_compute_units() const;
  /// For its weights, and a buffer for each output and each input that `is_buffered` does not have already.
  Count memory_units(const Block& block, const Op& op, const std::vector<bool>& is_buffered) const;

  /// Cuts operators into sections: at each operator (O0), at each module (O1), and wherever the compute or
  /// memory units run out. An operator that is too large by itself becomes shards, each a section.
  std::vector<Block> cut(const Block& ops) const;

 private:
  void shard(const Block& lone, std::vector<Block>& sections) const;

  const Mapping* mapping_;
  Count rows_;
  Count slices_;
  bool keeps_weights_;
  bool by_hand_;
  Count budget_;
  Count memory_budget_;  ///< Less the units that keep data between sections.
};

}  // namespace dfsim
