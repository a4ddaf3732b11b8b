#pragma once

#include <functional>
#include <optional>

#include "scenarios/result_json.h"

namespace dfsim {

struct SearchOptions {
  std::optional<Count> runners_up;  ///< By default, as `search.runners_up` says.
  int workers = 1;
  bool for_a_person = false;  ///< Looks for what would fit if nothing does.
  std::function<void(std::string_view state)> progress;
};

/// The result of the best mapping that fits, with `search` and `runners_up` added; docs/studies.md has the
/// keys. It is the same whatever the number of workers. If there is none, its status is `does_not_fit`.
Json search(const Keys& keys, const SearchOptions& options = {});

/// The result of a scenario, or of its search if it has a `search` block. Errors become the statuses
/// `invalid` and `failed`, with their reason.
Json answer(const Keys& keys);

}  // namespace dfsim
