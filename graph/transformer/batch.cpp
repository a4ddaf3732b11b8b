#include "graph/transformer/batch.h"

#include <algorithm>
#include <functional>

namespace dfsim {

Count Batch::sequences() const {
  Count sum = 0;
  for (const Sequences& group : groups) sum += group.count;
  return sum;
}

Count Batch::tokens() const {
  Count sum = 0;
  for (const Sequences& group : groups) sum += group.count * group.tokens;
  return sum;
}

Count Batch::longest() const {
  return std::ranges::max(groups, {}, &Sequences::tokens).tokens;
}

Count Batch::decoding() const {
  Count sum = 0;
  for (const Sequences& group : groups) sum += group.decodes ? group.count : 0;
  return sum;
}

Batch Batch::share(Count size) const {
  Batch part = *this;
  std::ranges::stable_sort(part.groups, std::greater(),
                           [](const Sequences& group) { return std::pair(group.tokens, group.cached); });
  const Count all = sequences();
  const auto taken_of_first = [&](Count first) { return ceil_div(first * size, all); };
  Count seen = 0;
  for (Sequences& group : part.groups) {
    const Count before = taken_of_first(seen);
    group.count = taken_of_first(seen += group.count) - before;
  }
  std::erase_if(part.groups, [](const Sequences& group) { return group.count == 0; });
  return part;
}

}  // namespace dfsim
