#pragma once

#include <optional>
#include <vector>

#include "studies/axis.h"
#include "studies/goals.h"

namespace dfsim {

/// The `search` block.
struct SearchPlan {
  std::optional<Goal> objective;
  std::vector<Limit> limits;
  std::vector<Axis> over;
  Count runners_up = 0;
  Count budget = 0;  ///< The most candidates to try.
  bool prunes = true;

  /// The most chips that the limits allow.
  std::optional<Count> most_chips() const;
};

const Schema& search_schema();
SearchPlan read_search(const Keys& keys);

}  // namespace dfsim
