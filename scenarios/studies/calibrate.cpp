#include "scenarios/studies/calibrate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "arch/read_system.h"
#include "base/errors.h"
#include "base/text.h"
#include "scenarios/evidence.h"
#include "scenarios/studies/least_squares.h"
#include "scenarios/studies/uncertain.h"
#include "scenarios/studies/validate.h"
#include "scenarios/studies/workers.h"

namespace dfsim {
namespace {

// The optimiser's unknowns are unbounded; the logistic function maps them into the figures' ranges.
double to_position(double unknown) {
  return 1 / (1 + std::exp(-unknown));
}
double to_unknown(double position) {
  return -std::log(1 / std::clamp(position, 0.002, 0.998) - 1);
}

/// Rows that differ only in batch, length, formats or mapping are near twins, and are held out together.
std::string configuration_of(const Measurement& row) {
  constexpr auto shape =
      name_list("system", "chips", "model", "workload.kind", "workload.m", "workload.k", "workload.n",
                "workload.tile", "workload.encoding", "workload.file", "workload.pattern", "workload.bytes");
  std::map<std::string, std::string> keys;
  for (const Entry& entry : row.keys) {
    if (std::ranges::any_of(shape, [&](std::string_view key) { return is_within(entry.key, key); }))
      keys[entry.key] = entry.text;
  }
  std::string text;
  for (const auto& [key, value] : keys) text += fmt::format("{}={} ", key, value);
  return text;
}

/// Simulates rows with figures moved. A figure reaches each row whose system has it from the same place.
class Bench {
 public:
  struct Trial {
    std::size_t row;
    Vector unknowns;
  };

  Bench(std::vector<Measurement> rows, int workers) : rows_(std::move(rows)), workers_(workers) {
    for (const Measurement& row : rows_) systems_.push_back(system_catalog().resolve(row.keys));
  }

  const std::vector<Measurement>& rows() const { return rows_; }
  void set_figures(std::vector<Uncertain> figures) { figures_ = std::move(figures); }

  /// The logarithms of simulated over measured.
  Vector run(const std::vector<Trial>& trials) {
    std::vector<std::string> names;
    std::vector<std::string> new_names;
    std::vector<Measurement> unknown;
    for (const Trial& trial : trials) {
      Measurement row = rows_[trial.row];
      std::string& name = names.emplace_back(std::to_string(trial.row));
      for (std::size_t index = 0; index < figures_.size(); ++index) {
        const Entry moved = figures_[index].at(to_position(trial.unknowns[index]));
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
    show_progress(fmt::format("Fitting: {} runs", with_commas(known_.size())));
    Vector residuals;
    for (const std::string& name : names) residuals.push_back(known_[name]);
    return residuals;
  }

  Vector at(const Vector& unknowns) {
    std::vector<Trial> trials;
    for (std::size_t row = 0; row < rows_.size(); ++row) trials.push_back({row, unknowns});
    return run(trials);
  }

  /// Steps are a fiftieth of each range, towards its middle: wide enough to see past the rounding to tiles.
  std::vector<Vector> slopes(const Vector& unknowns) {
    const Vector here = at(unknowns);
    std::vector<Vector> columns;
    for (std::size_t index = 0; index < unknowns.size(); ++index) {
      const double position = to_position(unknowns[index]);
      const double step = position < 0.5 ? 0.02 : -0.02;
      Vector moved = unknowns;
      moved[index] = to_unknown(position + step);
      Vector& column = columns.emplace_back(at(moved));
      for (std::size_t row = 0; row < here.size(); ++row) column[row] = (column[row] - here[row]) / step;
    }
    return columns;
  }

 private:
  std::vector<Measurement> rows_;
  std::vector<Keys> systems_;
  std::vector<Uncertain> figures_;
  int workers_;
  std::map<std::string, double> known_;
};

/// From slopes over positions to slopes over unknowns.
std::vector<Vector> chained(std::vector<Vector> columns, const Vector& unknowns) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const double position = to_position(unknowns[index]);
    for (double& slope : columns[index]) slope *= position * (1 - position);
  }
  return columns;
}

/// Refits without the `held` rows, on the residuals' tangent plane at the full fit.
Vector refit_without(const std::vector<std::size_t>& held, const Vector& fit, Vector residuals,
                     std::vector<Vector> slopes, const Vector& centre) {
  for (const std::size_t row : held) {
    residuals[row] = 0;
    for (Vector& column : slopes) column[row] = 0;
  }
  const auto at = [&](const Vector& unknowns) {
    Vector moved = residuals;
    for (std::size_t index = 0; index < fit.size(); ++index) {
      const double shift = to_position(unknowns[index]) - to_position(fit[index]);
      for (std::size_t row = 0; row < moved.size(); ++row) moved[row] += slopes[index][row] * shift;
    }
    return moved;
  };
  return minimise({at, [&](const Vector& unknowns) { return chained(slopes, unknowns); }}, centre, centre,
                  300);
}

std::vector<Uncertain> candidates(const Keys& system, const CalibrationOptions& options) {
  std::vector<Uncertain> all = uncertain_figures(system);
  std::vector<std::string_view> valid;
  valid.reserve(all.size());
  for (const Uncertain& figure : all) valid.push_back(figure.entry().key);
  std::vector<Uncertain> chosen;
  for (const std::string& typed : options.keys) {
    const std::string key = typed.starts_with("system.") ? typed : "system." + typed;
    const auto found = std::ranges::find(valid, key);
    if (found == valid.end())
      throw InputError(fmt::format("--fit {}: not an uncertain figure of this system. {}", typed,
                                   choices_for(key, valid)));
    chosen.push_back(all[found - valid.begin()]);
  }
  if (chosen.empty()) {
    // The estimates that a user's own file adds are there to be fitted.
    std::ranges::copy_if(all, std::back_inserter(chosen), [](const Uncertain& figure) {
      return figure.entry().evidence == Evidence::fitted || !figure.entry().origin.starts_with("preset ");
    });
  }
  if (all.empty())
    throw InputError(options.system +
                     " has no uncertain figure; write one as {value: 0.8, estimate: [0.5, 1]}");
  return chosen.empty() ? all : chosen;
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
      result.rows.push_back({all[row], before[row].error});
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

Vector unknowns_of(const std::vector<Uncertain>& figures) {
  Vector unknowns;
  for (const Uncertain& figure : figures) unknowns.push_back(to_unknown(figure.position()));
  return unknowns;
}

void cross_validate(Bench& bench, const Vector& fit, const Vector& centre, Calibration& result) {
  std::map<std::string, std::vector<std::size_t>> configurations;
  for (std::size_t row = 0; row < bench.rows().size(); ++row)
    configurations[configuration_of(bench.rows()[row])].push_back(row);
  result.configurations = configurations.size();
  const Vector residuals = bench.at(fit);
  const std::vector<Vector> slopes = bench.slopes(fit);
  std::vector<Bench::Trial> trials(residuals.size());
  for (const auto& [name, held] : configurations) {
    const Vector refit = refit_without(held, fit, residuals, slopes, centre);
    for (const std::size_t row : held) trials[row] = {row, refit};
  }
  const Vector held_out = bench.run(trials);
  for (std::size_t row = 0; row < residuals.size(); ++row) {
    result.rows[row].after = std::expm1(residuals[row]);
    result.rows[row].held_out = std::expm1(held_out[row]);
  }
}

}  // namespace

Calibration calibrate(std::vector<Measurement> measurements, const CalibrationOptions& options) {
  Calibration result{.system = system_catalog().resolve(options.system)};
  const std::string family = read_system(result.system).family;
  const std::vector<Uncertain> offered = candidates(result.system, options);
  Bench bench(usable_rows(std::move(measurements), options, family, result), options.workers);

  bench.set_figures(offered);
  const std::vector<std::size_t> chosen =
      most_telling(bench.slopes(unknowns_of(offered)), std::min(max_fitted, bench.rows().size() / 2));
  std::vector<Uncertain> figures;
  figures.reserve(chosen.size());
  for (const std::size_t index : chosen) figures.push_back(offered[index]);
  bench.set_figures(figures);
  const Vector start = unknowns_of(figures);
  const Vector centre = options.afresh ? Vector(start.size()) : start;
  const Residuals residuals{[&](const Vector& at) { return bench.at(at); },
                            [&](const Vector& at) { return chained(bench.slopes(at), at); }};
  const Vector fit = minimise(residuals, start, centre, 30);
  cross_validate(bench, fit, centre, result);
  show_progress("");

  // A figure is pinned if a quarter of its range would show above the scatter that the fit leaves.
  std::vector<double> errors;
  std::vector<HeldOutRow> held_out;
  for (const Calibration::Row& row : result.rows) {
    errors.push_back(row.after);
    held_out.push_back({row.measurement.keys, row.held_out});
  }
  const double scatter = std::max(summarise(errors).mean, 0.01);
  const Vector lengths = independent_lengths(bench.slopes(fit));
  for (const Uncertain& figure : offered)
    result.figures.push_back({figure.entry(), figure.entry(), false, false});
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    Entry fitted = figures[index].at(to_position(fit[index]));
    fitted.evidence = Evidence::fitted;
    result.system.set(fitted);
    result.figures[chosen[index]] = {figures[index].entry(), fitted, true, lengths[index] / 4 > scatter};
  }
  result.system.erase("system.validation");
  // One configuration leaves nothing to predict it from.
  if (result.configurations > 1) result.system.merge(describe_evidence(held_out, family));
  return result;
}

}  // namespace dfsim
