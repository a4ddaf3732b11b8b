#include "studies/validation/fit.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "studies/workers.h"

namespace dfsim {
namespace {

constexpr int scan_steps = 24;
/// A step of the optimiser is checked by simulation, so its slopes may be a little out of date.
constexpr double slope_slack = 0.01;
/// How far a simulated row may lie from the tangent plane for a refit on that plane to stand.
constexpr double plane_slack = 0.05;
/// Among more folds than this, one moves the fit little, and a refit of each would take long.
constexpr std::size_t most_simulated_folds = 16;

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

Vector on_plane(Vector residuals, const std::vector<Vector>& slopes, const Vector& from, const Vector& to) {
  for (std::size_t index = 0; index < from.size(); ++index) {
    for (std::size_t row = 0; row < residuals.size(); ++row)
      residuals[row] += slopes[index][row] * (to[index] - from[index]);
  }
  return residuals;
}

std::vector<Vector> without(std::vector<Vector> slopes, const std::vector<std::size_t>& held) {
  for (Vector& column : slopes) column = without(std::move(column), held);
  return slopes;
}

Vector fit_without(TrialRuns& runs, const Vector& centre, const std::vector<std::size_t>& held) {
  const Residuals residuals{
      [&](const Vector& positions) { return without(runs.at(positions), held); },
      [&](const Vector& positions) { return without(runs.slopes(positions, slope_slack), held); }};
  Vector best = centre;
  for (int round = 0; round < 4; ++round) {
    const Vector scanned = scan(runs, best, held);
    if (round > 0 && scanned == best) break;
    best = descend(runs.parameters(), residuals, scanned, centre, 30);
  }
  return best;
}

}  // namespace

Vector fit(TrialRuns& runs, const Vector& centre) {
  return fit_without(runs, centre, {});
}

Vector cross_validate(TrialRuns& runs, const Vector& fitted, const Vector& centre,
                      const std::vector<std::vector<std::size_t>>& folds) {
  std::vector<Vector> starts;
  std::map<Vector, std::vector<Vector>> slopes_at;
  for (const std::vector<std::size_t>& held : folds) {
    const Vector& start = starts.emplace_back(scan(runs, fitted, held));
    runs.at(start);
    if (!slopes_at.contains(start)) slopes_at[start] = runs.slopes(start);
  }
  const auto refit = [&](std::size_t fold) {
    const std::vector<std::size_t>& held = folds[fold];
    const Vector& start = starts[fold];
    const Vector residuals = without(runs.at(start), held);
    const std::vector<Vector> slopes = without(slopes_at.at(start), held);
    // Starting from the centre, the refit keeps nothing that only the held-out rows had taught.
    Vector afresh = centre;
    for (std::size_t index = 0; index < start.size(); ++index) {
      if (runs.parameters()[index].is_stepwise()) afresh[index] = start[index];
    }
    const Residuals plane{
        [&](const Vector& positions) { return on_plane(residuals, slopes, start, positions); },
        [&](const Vector&) { return std::vector(slopes); }};
    return nlohmann::json(descend(runs.parameters(), plane, afresh, centre, 300)).dump();
  };
  const std::vector<std::string> refits = map_in_workers(folds.size(), runs.workers(), refit);
  std::vector<TrialRuns::Trial> trials(runs.rows().size());
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    for (const std::size_t row : folds[fold])
      trials[row] = {row, nlohmann::json::parse(refits[fold]).get<Vector>()};
  }
  Vector simulated = runs.run(trials);
  if (folds.size() > most_simulated_folds) return simulated;
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    const Vector& start = starts[fold];
    const Vector expected =
        on_plane(runs.at(start), slopes_at.at(start), start, trials[folds[fold].front()].positions);
    const auto holds = [&](std::size_t row) {
      return std::abs(simulated[row] - expected[row]) <= plane_slack;
    };
    if (std::ranges::all_of(folds[fold], holds)) continue;
    const Vector positions = fit_without(runs, centre, folds[fold]);
    for (const std::size_t row : folds[fold]) trials[row].positions = positions;
  }
  return runs.run(trials);
}

}  // namespace dfsim
