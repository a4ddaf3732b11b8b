#include "mapping/program/ticks.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"

namespace dfsim {

void reject_too_long() {
  throw InputError("one step of the workload would take longer than the limit of 50 days");
}

Ticks to_ticks(Seconds time) {
  const double ticks = time.real() * ticks_per_second;
  if (!(ticks < real(max_ticks))) reject_too_long();
  // Without the slack, a product such as 15e-9 * 1e12 would round up to the next tick.
  return static_cast<Ticks>(std::ceil(ticks * (1 - 1e-15)));
}

Ticks on_next_cycle(Ticks time, Hertz clock) {
  // A cycle's start is itself rounded up to a tick, which must not count as being past it.
  const double cycles = std::ceil(to_seconds(time - 1).real() * clock.real());
  return std::max(time, to_ticks(Seconds(cycles / clock.real())));
}

}  // namespace dfsim
