#include "mapping/cost/power_limit.h"

#include <algorithm>
#include <utility>

namespace dfsim {

Throttle throttle(const Draw& draw, Watts budget) {
  // Logic runs down to about two thirds of its boost voltage, and switching energy goes with the voltage's
  // square.
  constexpr double least_voltage = 2.0 / 3;
  const auto at = [&](double clock) {
    const double voltage = std::max(clock, least_voltage);
    return Throttle{clock, voltage * voltage};
  };
  const auto is_within = [&](Throttle to) {
    const Seconds time = draw.launch + std::max(draw.on_chip * (1 / to.clock), draw.streaming);
    return (draw.chip_energy * to.energy + draw.memory_energy).real() <= budget.real() * time.real();
  };
  if (is_within({}) || !draw.on_chip) return {};
  double fast = 1;
  double slow = 0.5;
  while (!is_within(at(slow))) fast = std::exchange(slow, slow / 2);
  for (int step = 0; step < 30; ++step) {
    const double middle = (slow + fast) / 2;
    (is_within(at(middle)) ? slow : fast) = middle;
  }
  return at(slow);
}

}  // namespace dfsim
