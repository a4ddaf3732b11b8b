#include "mapping/passes/allocate.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <ranges>
#include <span>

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

Seconds ScalingCurve::time_on(Count pes) const {
  const auto fast = std::ranges::lower_bound(points_, pes, {}, &Point::pes);
  if (fast == points_.begin()) return slowest();
  if (fast == points_.end()) return fastest();
  const Point& slow = *std::prev(fast);
  const double along = real(pes - slow.pes) / real(fast->pes - slow.pes);
  return slow.time * (1 / (1 + along * (slow.time / fast->time - 1)));
}

Count ScalingCurve::next_size(Count pes) const {
  const Seconds now = time_on(pes);
  const std::span larger(std::ranges::upper_bound(points_, pes, {}, &Point::pes), points_.end());
  const auto gain = [&](const Point& point) { return (now - point.time).real() / real(point.pes - pes); };
  return larger.empty() ? pes : std::ranges::max_element(larger, {}, gain)->pes;
}

/// Gives the PEs that are left of `budget` to whichever kernel gains most from each.
static void shorten_sum(const std::vector<KernelDemand>& kernels, Count budget, std::vector<Count>& pes) {
  std::priority_queue<std::tuple<double, std::size_t, Count>> offers;
  const auto add_offer = [&](std::size_t index) {
    const ScalingCurve& curve = *kernels[index].curve;
    if (const Count size = curve.next_size(pes[index]); size > pes[index])
      offers.emplace((curve.time_on(pes[index]) - curve.time_on(size)).real() / real(size - pes[index]),
                     index, size);
  };
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    budget -= pes[index] * kernels[index].instances;
    add_offer(index);
  }
  while (!offers.empty()) {
    const auto [gain, index, size] = offers.top();
    offers.pop();
    const Count added = std::min(size - pes[index], std::max<Count>(budget, 0) / kernels[index].instances);
    budget -= added * kernels[index].instances;
    pes[index] += added;
    if (pes[index] == size) add_offer(index);
  }
}

std::vector<Count> allocate_for(const std::vector<KernelDemand>& kernels, Count budget,
                                const std::function<Seconds(Seconds, Seconds)>& cost) {
  std::vector<Count> best;
  Seconds least;
  // A share of the PEs sets the pace, and the rest shorten the sum.
  for (const double share : {1.0, 0.85, 0.7, 0.5, 0.0}) {
    std::vector<Count> pes = allocate_evenly(kernels, static_cast<Count>(share * real(budget)));
    shorten_sum(kernels, budget, pes);
    Seconds sum;
    Seconds pace;
    for (const auto& [kernel, size] : std::views::zip(kernels, pes)) {
      sum += kernel.curve->time_on(size) * kernel.instances;
      pace = std::max(pace, kernel.curve->time_on(size));
    }
    if (!best.empty() && cost(sum, pace) >= least) continue;
    least = cost(sum, pace);
    best = std::move(pes);
  }
  return best;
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
