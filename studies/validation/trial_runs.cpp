#include "studies/validation/trial_runs.h"

#include <fmt/format.h>

#include <cmath>

#include "arch/read_system.h"
#include "base/text.h"
#include "studies/validation/validate.h"

namespace dfsim {

TrialRuns::TrialRuns(std::vector<Measurement> rows, int workers,
                     std::function<void(std::string_view state)> progress)
    : rows_(std::move(rows)), workers_(workers), progress_(std::move(progress)) {
  for (const Measurement& row : rows_) systems_.push_back(system_catalog().resolve(row.keys));
}

Vector TrialRuns::run(const std::vector<Trial>& trials) {
  std::vector<std::string> names;
  std::vector<std::string> new_names;
  std::vector<Measurement> unknown;
  for (const Trial& trial : trials) {
    Measurement row = rows_[trial.row];
    std::string& name = names.emplace_back(std::to_string(trial.row));
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const Entry moved = parameters_[index].at(trial.positions[index]);
      const Entry* own = systems_[trial.row].find(moved.key);
      if (own == nullptr || own->origin != moved.origin) continue;
      row.keys.set(moved);
      name += fmt::format(" {}={}", moved.key, moved.text);
    }
    if (!known_.try_emplace(name).second) continue;
    new_names.push_back(name);
    unknown.push_back(std::move(row));
  }
  const std::vector<Comparison> done = compare_all(unknown, default_tolerance, workers_);
  // A row that no longer fits counts as off by a factor of e, which turns the optimiser back.
  for (std::size_t index = 0; index < done.size(); ++index)
    known_[new_names[index]] =
        done[index].error > -1 && done[index].simulated ? std::log1p(done[index].error) : 1;
  if (progress_) progress_(fmt::format("fitting: {} runs", with_commas(known_.size())));
  Vector residuals;
  for (const std::string& name : names) residuals.push_back(known_[name]);
  return residuals;
}

Vector TrialRuns::at(const Vector& positions) {
  std::vector<Trial> trials;
  for (std::size_t row = 0; row < rows_.size(); ++row) trials.push_back({row, positions});
  return run(trials);
}

std::vector<Vector> TrialRuns::slopes(const Vector& positions) {
  const Vector here = at(positions);
  std::vector<Vector> columns;
  for (std::size_t index = 0; index < positions.size(); ++index) {
    // Steps go towards the middle, and are wide enough to see past the rounding to tiles.
    const double step = (parameters_[index].is_stepwise() ? 0.1 : 0.02) * (positions[index] < 0.5 ? 1 : -1);
    Vector moved = positions;
    moved[index] += step;
    Vector& column = columns.emplace_back(at(moved));
    for (std::size_t row = 0; row < here.size(); ++row) column[row] = (column[row] - here[row]) / step;
  }
  return columns;
}

}  // namespace dfsim
