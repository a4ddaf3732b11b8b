#pragma once

#include <functional>
#include <vector>

#include "graph/ir/formats.h"
#include "graph/transformer/batch.h"
#include "graph/transformer/model.h"

namespace dfsim {

/// Sequences as a micro-batch has them: one chunk of their step's tokens.
struct Chunks : Sequences {
  Count chunk = 1;

  Count rows() const { return count * chunk; }
};

/// How tokens choose their experts.
struct Routing {
  bool even = false;  ///< They are dealt out in turn, and not at random.
  double skew = 1;    ///< The tokens of a layer's busiest expert over those of the mean one.
};

/// One run of a model over one micro-batch: all that the builders of its blocks need to know.
struct Invocation {
  const Model& model;
  Formats formats;
  std::vector<Chunks> groups;
  Count cache_tokens = 0;
  bool trains = false;
  bool fused_attention = true;
  Routing routing;
  ExpertSpread experts;
  Count context_ways = 1;

  /// The sum over the groups of `measure(group)`.
  template <class Measure>
  Wide total(const Measure& measure) const {
    Wide sum = 0;
    for (const Chunks& group : groups) sum += std::invoke(measure, group);
    return sum;
  }
  Count rows() const { return static_cast<Count>(total(&Chunks::rows)); }
};

}  // namespace dfsim
