#include "studies/validation/calibrate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "arch/read_system.h"
#include "base/errors.h"
#include "base/text.h"
#include "scenarios/evidence.h"
#include "studies/validation/choose_parameters.h"
#include "studies/validation/fit.h"
#include "studies/validation/validate.h"

namespace dfsim {
namespace {

/// Rows that differ only in batch, length, formats or mapping are near twins, and are held out together.
/// For one operator alone, batch and length are its shape.
std::string configuration_of(const Measurement& row) {
  std::vector<std::string_view> shape{"system",
                                      "software",
                                      "chips",
                                      "model",
                                      "workload.kind",
                                      "workload.only",
                                      "workload.m",
                                      "workload.k",
                                      "workload.n",
                                      "workload.tile",
                                      "workload.encoding",
                                      "workload.file",
                                      "workload.pattern",
                                      "workload.bytes"};
  if (row.keys.has("workload.only")) shape.insert(shape.end(), {"workload.batch", "workload.seq_len"});
  std::map<std::string, std::string> keys;
  for (const Entry& entry : row.keys) {
    if (std::ranges::any_of(shape, [&](std::string_view key) { return is_within(entry.key, key); }))
      keys[entry.key] = entry.text;
  }
  std::string text;
  for (const auto& [key, value] : keys) text += fmt::format("{}={} ", key, value);
  return text;
}

std::size_t most_parameters(const std::vector<Uncertain>& offered, const CalibrationOptions& options,
                            std::size_t rows) {
  const auto asked_for =
      static_cast<std::size_t>(std::ranges::count_if(offered, [&](const Uncertain& parameter) {
        return !options.keys.empty() || parameter.entry().evidence == Evidence::fitted;
      }));
  return std::min(std::max(max_fitted, asked_for), rows / 2);
}

std::vector<Measurement> usable_rows(std::vector<Measurement> all, const CalibrationOptions& options,
                                     const std::string& family, Calibration& result) {
  for (Measurement& row : all) {
    if (!row.keys.has("system.base")) row.keys.set("system.base", options.system, "command line");
  }
  std::erase_if(all, [&](const Measurement& row) {
    try {
      return !row.is_sound() || read_system(system_catalog().resolve(row.keys)).family != family;
    } catch (const InputError&) {
      return false;
    }
  });
  const std::vector<Comparison> before = compare_all(all, default_tolerance, options.workers);
  std::vector<Measurement> usable;
  for (std::size_t row = 0; row < all.size(); ++row) {
    if (before[row].simulated && before[row].verdict != Verdict::impossible) {
      usable.push_back(all[row]);
      result.rows.push_back({all[row], resolve_machine(all[row].keys), before[row].error});
    } else {
      result.left_out.push_back(
          fmt::format("{}: {}: {}", all[row].id, name_of(before[row].verdict), before[row].remark));
    }
  }
  if (usable.size() < 2) {
    throw InputError(fmt::format(
        "a fit needs at least 2 rows of the family {} that run and are not of grade C, and there are {}{}",
        family, usable.size(), result.left_out.empty() ? "" : "; " + result.left_out.front()));
  }
  return usable;
}

Vector positions_of(const std::vector<Uncertain>& parameters) {
  Vector positions;
  for (const Uncertain& parameter : parameters) positions.push_back(parameter.position());
  return positions;
}

std::vector<std::vector<std::size_t>> configurations_of(const std::vector<Measurement>& rows) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::vector<std::size_t>> folds;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto [fold, is_new] = numbers.try_emplace(configuration_of(rows[row]), folds.size());
    (is_new ? folds.emplace_back() : folds[fold->second]).push_back(row);
  }
  return folds;
}

}  // namespace

Calibration calibrate(std::vector<Measurement> measurements, const CalibrationOptions& options) {
  Calibration result{.system = system_catalog().resolve(options.system)};
  const std::string family = read_system(result.system).family;
  std::vector<Measurement> rows = usable_rows(std::move(measurements), options, family, result);
  std::vector<Keys> machines;
  for (const Calibration::Row& row : result.rows) machines.push_back(row.machine);
  const std::vector<Uncertain> all = parameters_in_reach(result.system, machines);
  if (all.empty() && options.keys.empty())
    throw InputError(options.system +
                     " has no uncertain parameter; write one as {value: 0.8, estimate: [0.5, 1]}");
  const std::vector<Uncertain> offered = choose_parameters(all, options.keys);

  TrialRuns runs(std::move(rows), machines, offered, options.workers, options.progress);
  const std::vector<std::size_t> chosen =
      most_telling(runs.slopes(positions_of(offered)), most_parameters(offered, options, machines.size()));
  runs.keep_only(chosen);
  const std::vector<Uncertain>& parameters = runs.parameters();
  const Vector centre = options.afresh ? Vector(parameters.size(), 0.5) : positions_of(parameters);
  const Vector best = fit(runs, centre);

  const std::vector<std::vector<std::size_t>> folds = configurations_of(runs.rows());
  result.configurations = folds.size();
  const Vector residuals = runs.at(best);
  const Vector unseen = cross_validate(runs, best, centre, folds);
  for (std::size_t row = 0; row < residuals.size(); ++row) {
    result.rows[row].after = std::expm1(residuals[row]);
    result.rows[row].held_out = std::expm1(unseen[row]);
  }

  // A parameter is pinned if a quarter of its range would show above the scatter that the fit leaves.
  std::vector<double> errors;
  std::vector<HeldOutRow> held_out;
  for (const Calibration::Row& row : result.rows) {
    errors.push_back(row.after);
    if (row.measurement.is_time_or_rate()) held_out.push_back({row.measurement.keys, row.held_out});
  }
  const double scatter = std::max(summarise(errors).mean, 0.01);
  const Vector lengths = independent_lengths(runs.slopes(best));
  for (const Uncertain& parameter : offered)
    result.parameters.push_back({parameter, parameter.entry(), false, false});
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    Entry fitted = parameters[index].at(best[index]);
    fitted.evidence = Evidence::fitted;
    result.parameters[chosen[index]] = {parameters[index], fitted, true, lengths[index] / 4 > scatter};
  }
  result.runs = runs.count();
  // One configuration leaves nothing to predict it from.
  if (result.configurations > 1) result.evidence = describe_evidence(held_out, family);
  return result;
}

}  // namespace dfsim
