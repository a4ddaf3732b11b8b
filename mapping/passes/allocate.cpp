#include "mapping/passes/allocate.h"

#include <algorithm>
#include <cmath>

namespace dfsim {

ScalingCurve::ScalingCurve(const std::function<Seconds(Count)>& time_on, Count least, Count most) {
  points_.push_back({least, time_on(least)});
  for (Count pes = least; pes < most;) {
    pes = std::min(most, pes + std::max<Count>(pes / 3, 1));
    const Seconds time = time_on(pes);
    if (time < points_.back().time * 0.999) points_.push_back({pes, time});
  }
}

Count ScalingCurve::pes_for(Seconds time) const {
  const auto fast =
      std::ranges::partition_point(points_, [&](const Point& point) { return point.time > time; });
  if (fast == points_.begin()) return least();
  if (fast == points_.end()) return points_.back().pes;
  // Between two points, throughput grows in line with the PEs.
  const Point& slow = *std::prev(fast);
  const double along = (slow.time / time - 1) / (slow.time / fast->time - 1);
  return slow.pes + static_cast<Count>(std::ceil(along * real(fast->pes - slow.pes) - 1e-9));
}

std::vector<Count> allocate_evenly(const std::vector<KernelDemand>& kernels, Count budget) {
  Seconds fast;
  Seconds slow;
  for (const KernelDemand& kernel : kernels) {
    fast = std::max(fast, kernel.curve->fastest());
    slow = std::max(slow, kernel.curve->slowest());
  }
  const auto fits = [&](Seconds time) {
    Count pes = 0;
    for (const KernelDemand& kernel : kernels) pes += kernel.curve->pes_for(time) * kernel.instances;
    return pes <= budget;
  };
  if (fits(fast)) slow = fast;
  while (slow > fast * 1.0001) {
    const Seconds middle(std::sqrt(fast.real() * slow.real()));
    (fits(middle) ? slow : fast) = middle;
  }
  std::vector<Count> pes;
  pes.reserve(kernels.size());
  for (const KernelDemand& kernel : kernels) pes.push_back(kernel.curve->pes_for(slow));
  return pes;
}

std::vector<Count> allocate_equally(const std::vector<KernelDemand>& kernels, Count budget) {
  std::vector<Count> pes(kernels.size());
  const auto fits = [&](Count share) {
    Count sum = 0;
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      const auto [curve, instances] = kernels[index];
      pes[index] = std::clamp(share, curve->least(), curve->most());
      sum += pes[index] * instances;
    }
    return sum <= budget;
  };
  Count share = 0;
  for (Count too_many = budget + 1; too_many - share > 1;) {
    const Count middle = (share + too_many) / 2;
    (fits(middle) ? share : too_many) = middle;
  }
  fits(share);
  return pes;
}

}  // namespace dfsim
