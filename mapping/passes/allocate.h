#pragma once

#include <functional>
#include <vector>

#include "base/units.h"

namespace dfsim {

/// A kernel's time for one micro-batch, as a function of its PEs.
class ScalingCurve {
 public:
  ScalingCurve(const std::function<Seconds(Count pes)>& time_on, Count least, Count most);

  Count least() const { return points_.front().pes; }
  /// Its largest useful size, beyond which more PEs gain nothing.
  Count most() const { return points_.back().pes; }
  Seconds fastest() const { return points_.back().time; }
  Seconds slowest() const { return points_.front().time; }
  /// The fewest PEs that keep up with `time`.
  Count pes_for(Seconds time) const;
  Seconds time_on(Count pes) const;
  /// The larger size that gains the most time for each PE that it adds; `pes` itself if there is none.
  Count next_size(Count pes) const;

 private:
  struct Point {
    Count pes;
    Seconds time;
  };
  std::vector<Point> points_;
};

struct KernelDemand {
  const ScalingCurve* curve;
  Count instances = 1;
};

/// PEs for each instance of each kernel, so that all keep the best pace that `budget` allows. When the
/// slowest kernel reaches its largest useful size, the other PEs stay idle. The least sizes must fit the
/// budget.
std::vector<Count> allocate_evenly(const std::vector<KernelDemand>& kernels, Count budget);

/// The same, so that `cost(sum, pace)` is least, of the sum of all kernels' times and the longest of them.
std::vector<Count> allocate_for(const std::vector<KernelDemand>& kernels, Count budget,
                                const std::function<Seconds(Seconds sum, Seconds pace)>& cost);

/// Equally many PEs for each kernel, as far as its least and its largest useful size allow.
std::vector<Count> allocate_equally(const std::vector<KernelDemand>& kernels, Count budget);

}  // namespace dfsim
