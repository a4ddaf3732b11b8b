#include "studies/validation/fit.h"

#include <algorithm>
#include <cmath>

namespace dfsim {
namespace {

constexpr int scan_steps = 24;

/// Minimises over the smooth parameters. The optimiser's unknowns are unbounded; the logistic function maps
/// them into the ranges.
Vector descend(const std::vector<Uncertain>& parameters, const Residuals& by_position, const Vector& start,
               const Vector& centre, int max_evaluations) {
  std::vector<std::size_t> smooth;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (!parameters[index].is_stepwise()) smooth.push_back(index);
  }
  const auto unknowns_of = [&](const Vector& positions) {
    Vector unknowns;
    for (const std::size_t index : smooth)
      unknowns.push_back(-std::log(1 / std::clamp(positions[index], 0.002, 0.998) - 1));
    return unknowns;
  };
  const auto positions_of = [&](const Vector& unknowns) {
    Vector positions = start;
    for (std::size_t at = 0; at < smooth.size(); ++at)
      positions[smooth[at]] = 1 / (1 + std::exp(-unknowns[at]));
    return positions;
  };
  const auto slopes = [&](const Vector& unknowns) {
    const Vector positions = positions_of(unknowns);
    const std::vector<Vector> all = by_position.slopes(positions);
    std::vector<Vector> columns;
    for (const std::size_t index : smooth) {
      for (double& slope : columns.emplace_back(all[index]))
        slope *= positions[index] * (1 - positions[index]);
    }
    return columns;
  };
  const Residuals residuals{[&](const Vector& unknowns) { return by_position.at(positions_of(unknowns)); },
                            slopes};
  return positions_of(minimise(residuals, unknowns_of(start), unknowns_of(centre), max_evaluations));
}

Vector without(Vector residuals, const std::vector<std::size_t>& held) {
  for (const std::size_t row : held) residuals[row] = 0;
  return residuals;
}

/// Tries each stepwise parameter in turn across its range.
Vector scan(TrialRuns& runs, Vector best, const std::vector<std::size_t>& held = {}) {
  for (std::size_t index = 0; index < best.size(); ++index) {
    if (!runs.parameters()[index].is_stepwise()) continue;
    Vector tried = best;
    for (int step = 0; step <= scan_steps; ++step) {
      tried[index] = real(step) / scan_steps;
      if (loss(without(runs.at(tried), held)) < loss(without(runs.at(best), held))) best = tried;
    }
  }
  return best;
}

}  // namespace

Vector fit(TrialRuns& runs, const Vector& centre) {
  const Residuals residuals{[&](const Vector& positions) { return runs.at(positions); },
                            [&](const Vector& positions) { return runs.slopes(positions); }};
  Vector best = centre;
  for (int round = 0; round < 4; ++round) {
    const Vector scanned = scan(runs, best);
    if (round > 0 && scanned == best) break;
    best = descend(runs.parameters(), residuals, scanned, centre, 30);
  }
  return best;
}

Vector cross_validate(TrialRuns& runs, const Vector& fitted, const Vector& centre,
                      const std::vector<std::vector<std::size_t>>& folds) {
  std::vector<TrialRuns::Trial> trials(runs.rows().size());
  for (const std::vector<std::size_t>& held : folds) {
    const Vector start = scan(runs, fitted, held);
    const Vector residuals = without(runs.at(start), held);
    std::vector<Vector> slopes = runs.slopes(start);
    for (Vector& column : slopes) column = without(std::move(column), held);
    const auto on_plane = [&](const Vector& positions) {
      Vector moved = residuals;
      for (std::size_t index = 0; index < start.size(); ++index) {
        for (std::size_t row = 0; row < moved.size(); ++row)
          moved[row] += slopes[index][row] * (positions[index] - start[index]);
      }
      return moved;
    };
    // Starting from the centre, the refit keeps nothing that only the held-out rows had taught.
    Vector afresh = centre;
    for (std::size_t index = 0; index < start.size(); ++index) {
      if (runs.parameters()[index].is_stepwise()) afresh[index] = start[index];
    }
    const Vector refit =
        descend(runs.parameters(), {on_plane, [&](const Vector&) { return slopes; }}, afresh, centre, 300);
    for (const std::size_t row : held) trials[row] = {row, refit};
  }
  return runs.run(trials);
}

}  // namespace dfsim
