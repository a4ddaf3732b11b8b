#pragma once

#include "base/units.h"

namespace dfsim {

/// Work as it would run at the chip's full clock.
struct Draw {
  Seconds on_chip;  ///< It stretches as the clock falls, and its energy falls with the voltage.
  Joules chip_energy;
  Seconds streaming;  ///< Off-chip traffic beside it, which keeps its pace and its energy.
  Joules memory_energy;
  Seconds launch;
};

struct Throttle {
  double clock = 1;   ///< As a share of the full one.
  double energy = 1;  ///< The share of `chip_energy` that is spent.
};

/// The fastest clock at which the work draws no more than `budget`. The voltage follows the clock down to a
/// floor.
Throttle throttle(const Draw& draw, Watts budget);

}  // namespace dfsim
