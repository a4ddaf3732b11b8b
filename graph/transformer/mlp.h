#pragma once

#include <vector>

#include "graph/transformer/invocation.h"

namespace dfsim {

/// The tokens that the experts of the busiest chip get.
struct ExpertLoad {
  struct Set {
    Count experts;
    Count rows;  ///< Of each.
  };
  Count held = 0;
  Count rows = 0;         ///< A token counts once for each expert that it is routed to.
  double touched = 0;     ///< The experts whose weights are read.
  std::vector<Set> sets;  ///< The busiest first. Their rows sum to `rows`.
};

/// At random, tokens choose independently: one expert is `skew` times as likely as the mean one, and the
/// others are alike. `tokens` are those of one replica.
ExpertLoad expert_load(const Experts& experts, Count tokens, Routing routing, ExpertSpread spread);

/// Adds a plain MLP, and returns its output.
TensorId add_mlp(BlockBuilder& out, TensorId x, const Invocation& call);

/// Adds a mixture of experts, and returns its output:
///   router -> choose -> dispatch -> [all-to-all] -> experts -> [all-to-all] -> combine
/// The chips of a tp group all have the tokens, so only replicas exchange them.
TensorId add_experts(BlockBuilder& out, TensorId x, const Invocation& call);

}  // namespace dfsim
