#include "studies/validation/trial_runs.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "base/text.h"
#include "base/yaml.h"
#include "scenarios/descent.h"
#include "studies/validation/validate.h"
#include "studies/workers.h"

namespace dfsim {
namespace {

/// Beyond this share of a range, slopes that still predict a residual do so by chance.
constexpr double tangent_reach = 0.2;

template <class Values>
Values picked(const Values& all, const std::vector<std::size_t>& chosen) {
  Values kept;
  kept.reserve(chosen.size());
  for (const std::size_t index : chosen) kept.push_back(all[index]);
  return kept;
}

/// A row that no longer fits counts as off by a factor of e, which turns the optimiser back.
double residual_of(const Measurement& row) {
  const std::optional<double> simulated = simulated_value(row);
  return simulated && *simulated > 0 ? std::log(*simulated / row.value) : 1;
}

/// The mapping that a run of the row would choose, as YAML.
std::string settled_mapping(const Measurement& row) {
  Scenario scenario = read_scenario(row.keys);
  const FoundMapping found = settle(scenario);
  Keys keys = found.fits ? found.keys : Keys();
  keys.set("engine.choose", "first");
  return to_yaml(keys);
}

}  // namespace

TrialRuns::TrialRuns(std::vector<Measurement> rows, const std::vector<Keys>& machines,
                     std::vector<Uncertain> parameters, int workers,
                     std::function<void(std::string_view state)> progress)
    : rows_(std::move(rows)),
      parameters_(std::move(parameters)),
      tangents_(rows_.size()),
      workers_(workers),
      progress_(std::move(progress)) {
  // A fit would take far longer, and have more steps in it, if each run chose its mapping again.
  const std::vector<std::string> mappings =
      map_in_workers(rows_.size(), workers_, [&](std::size_t row) { return settled_mapping(rows_[row]); });
  for (auto [row, mapping] : std::views::zip(rows_, mappings)) row.keys.apply(parse_yaml(mapping, "default"));
  for (const Keys& machine : machines) {
    std::vector<bool>& reaches = reaches_.emplace_back();
    for (const Uncertain& parameter : parameters_) reaches.push_back(parameter.is_in(machine));
  }
}

void TrialRuns::keep_only(const std::vector<std::size_t>& chosen) {
  parameters_ = picked(parameters_, chosen);
  for (std::vector<bool>& reaches : reaches_) reaches = picked(reaches, chosen);
  for (Tangent& tangent : tangents_) {
    if (!tangent.slopes.empty())
      tangent = {picked(tangent.positions, chosen), tangent.residual, picked(tangent.slopes, chosen)};
  }
  residuals_.clear();
}

Vector TrialRuns::run(const std::vector<Trial>& trials) {
  std::vector<const double*> results;
  std::vector<std::pair<const Trial*, double*>> unknown;
  for (const Trial& trial : trials) {
    std::string name = std::to_string(trial.row);
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      if (!reaches_[trial.row][index]) continue;
      const Entry moved = parameters_[index].at(trial.positions[index]);
      name += fmt::format(" {}={}", moved.key, moved.text);
    }
    const auto [known, is_new] = known_.try_emplace(std::move(name));
    results.push_back(&known->second);
    if (is_new) unknown.emplace_back(&trial, &known->second);
  }
  const std::vector<std::string> texts = map_in_workers(unknown.size(), workers_, [&](std::size_t task) {
    const Trial& trial = *unknown[task].first;
    Measurement row = rows_[trial.row];
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      if (reaches_[trial.row][index]) row.keys.set(parameters_[index].at(trial.positions[index]));
    }
    return fmt::format("{}", residual_of(row));
  });
  for (std::size_t task = 0; task < texts.size(); ++task) *unknown[task].second = std::stod(texts[task]);
  if (progress_) progress_(fmt::format("fitting: {} runs", with_commas(known_.size())));
  Vector residuals;
  for (const double* result : results) residuals.push_back(*result);
  return residuals;
}

const Vector& TrialRuns::at(const Vector& positions) {
  if (!residuals_.contains(positions)) {
    std::vector<Trial> trials;
    for (std::size_t row = 0; row < rows_.size(); ++row) trials.push_back({row, positions});
    residuals_.emplace(positions, run(trials));
  }
  return residuals_.at(positions);
}

bool TrialRuns::still_holds(std::size_t row, const Vector& positions, double slack) {
  const Tangent& tangent = tangents_[row];
  double predicted = tangent.residual;
  for (std::size_t index = 0; index < positions.size(); ++index) {
    const double way = positions[index] - tangent.positions[index];
    if (std::abs(way) > tangent_reach && tangent.slopes[index] != 0) return false;
    predicted += tangent.slopes[index] * way;
  }
  return std::abs(at(positions)[row] - predicted) <= slack;
}

void TrialRuns::take_tangents(const std::vector<std::size_t>& rows, const Vector& positions) {
  const Vector& here = at(positions);
  // Steps go towards the middle, and are wide enough to see past the rounding to tiles.
  const auto step = [&](std::size_t index) {
    return (parameters_[index].is_stepwise() ? 0.1 : 0.02) * (positions[index] < 0.5 ? 1 : -1);
  };
  // The parameters that have shown no effect on a row move all at once, to see whether that is still so.
  std::vector<Trial> trials;
  for (const std::size_t row : rows) {
    Trial& trial = trials.emplace_back(Trial{row, positions});
    for (std::size_t index = 0; index < positions.size(); ++index)
      trial.positions[index] += tangents_[row].slopes[index] == 0 ? step(index) : 0;
  }
  const Vector together = run(trials);

  trials.clear();
  std::vector<std::size_t> moved;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::size_t row = rows[at];
    for (std::size_t index = 0; index < positions.size(); ++index) {
      if (!reaches_[row][index] || (tangents_[row].slopes[index] == 0 && together[at] == here[row])) continue;
      trials.emplace_back(Trial{row, positions}).positions[index] += step(index);
      moved.push_back(index);
    }
    tangents_[row] = {positions, here[row], Vector(positions.size())};
  }
  const Vector alone = run(trials);
  for (std::size_t at = 0; at < trials.size(); ++at) {
    const std::size_t row = trials[at].row;
    tangents_[row].slopes[moved[at]] = (alone[at] - here[row]) / step(moved[at]);
  }
}

std::vector<Vector> TrialRuns::slopes(const Vector& positions, double slack) {
  if (positions.empty()) return {};
  // At first one row of each group shows which parameters are likely to matter to the others.
  std::map<std::pair<std::string, std::vector<bool>>, std::size_t> first_of_kind;
  std::vector<std::size_t> firsts;
  std::vector<std::size_t> stale;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const bool is_new = tangents_[row].slopes.empty();
    if (first_of_kind.try_emplace({rows_[row].group, reaches_[row]}, row).second && is_new) {
      tangents_[row].slopes.assign(positions.size(), 1);
      firsts.push_back(row);
    } else if (is_new || !still_holds(row, positions, slack)) {
      stale.push_back(row);
    }
  }
  take_tangents(firsts, positions);
  for (const std::size_t row : stale) {
    if (tangents_[row].slopes.empty())
      tangents_[row] = tangents_[first_of_kind.at({rows_[row].group, reaches_[row]})];
  }
  take_tangents(stale, positions);

  std::vector<Vector> columns(positions.size());
  for (const Tangent& tangent : tangents_) {
    for (std::size_t index = 0; index < positions.size(); ++index)
      columns[index].push_back(tangent.slopes[index]);
  }
  return columns;
}

}  // namespace dfsim
