#include "mapping/mapping.h"

namespace dfsim {

std::pair<double, double> Segment::part_of(Count origin) const {
  if (origin < from.op || origin > to.op) return {0, 0};
  return {origin == from.op ? from.fraction : 0, origin == to.op ? to.fraction : 1};
}

bool Plan::returns_to_first() const {
  return layout.ends_apart && settings.pp > 1 && workload().trains() && workload().head_tokens > 0 &&
         settings.schedule != Schedule::one_f_one_b;
}

}  // namespace dfsim
