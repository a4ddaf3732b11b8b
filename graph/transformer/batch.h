#pragma once

#include <vector>

#include "base/units.h"

namespace dfsim {

/// Sequences that do the same in one step.
struct Sequences {
  Count count = 1;
  Count cached = 0;  ///< Tokens of each that earlier steps have processed.
  Count tokens = 1;  ///< Tokens of each that this step processes.
  Count scored = 1;  ///< Those of `tokens` that reach the output head.
  bool decodes = false;
};

/// The sequences of one step. They may differ in length, and some may prefill while others decode.
struct Batch {
  std::vector<Sequences> groups;

  Count sequences() const;
  /// The tokens that the step processes, in all sequences and in the longest.
  Count tokens() const;
  Count longest() const;
  /// The sequences that decode.
  Count decoding() const;

  /// The fullest share that has `size` sequences, if the sequences are dealt out by falling length.
  Batch share(Count size) const;
};

/// How routed experts are divided over chips.
struct ExpertSpread {
  Count ways = 1;
  Count replicas = 1;  ///< The replicas that those chips belong to, which exchange tokens. It divides `ways`.
};

/// The part of a step that moves through the machine as one unit.
struct MicroBatch {
  Count sequences = 1;
  Count tokens = 1;      ///< Of the longest sequence. The other prompts are cut into as many chunks as it is.
  ExpertSpread experts;  ///< The graph has only the experts of the busiest chip.
  Count context_ways = 1;  ///< The chips that share each sequence. The graph has one's tokens and cache.
};

}  // namespace dfsim
