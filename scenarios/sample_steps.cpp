#include "scenarios/sample_steps.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <set>

namespace dfsim {
namespace {

/// The steps between two that were simulated.
struct Gap {
  double uncertainty;  ///< How far the line between the two may be off, summed over those steps.
  Count from;
  Count to;
  friend auto operator<=>(const Gap&, const Gap&) = default;
};

}  // namespace

void sample_steps(Count first, Count last, const std::function<double(Count)>& simulate) {
  constexpr double tolerance = 3e-4;
  std::map<Count, double> times;
  const auto time_at = [&](Count step) {
    if (!times.contains(step)) times[step] = simulate(step);
    return times[step];
  };
  std::priority_queue<Gap> gaps;
  // Lines over a staircase of tiles lie now above it and now below, so their errors add in squares.
  double squares = 0;
  const auto add = [&](Count from, Count to, double deviation) {
    const double uncertainty =
        std::min(deviation, std::abs(time_at(to) - time_at(from)) / 2) * real(to - from - 1);
    if (uncertainty <= 0) return;
    gaps.push({uncertainty, from, to});
    squares += uncertainty * uncertainty;
  };
  const double start = time_at(first);
  const double sum = (start + time_at(last)) / 2 * real(last - first + 1);
  add(first, last, sum);
  while (!gaps.empty() && squares > std::pow(tolerance * sum, 2)) {
    const auto [uncertainty, from, to] = gaps.top();
    gaps.pop();
    squares -= uncertainty * uncertainty;
    // Uneven probes do not fall in step with the stairs.
    const std::set<Count> probes{from + 1 + (to - from - 2) * 5 / 13, to - 1 - (to - from - 2) * 3 / 11, to};
    const double slope = (time_at(to) - time_at(from)) / real(to - from);
    double deviation = 0;
    for (const Count probe : probes)
      deviation = std::max(deviation, std::abs(time_at(probe) - time_at(from) - slope * real(probe - from)));
    Count before = from;
    for (const Count probe : probes) {
      add(before, probe, deviation);
      before = probe;
    }
  }
}

}  // namespace dfsim
