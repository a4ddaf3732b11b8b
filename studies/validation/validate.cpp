#include "studies/validation/validate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/errors.h"
#include "base/text.h"
#include "scenarios/result_json.h"
#include "studies/goals.h"
#include "studies/workers.h"

namespace dfsim {
namespace {

/// The links' loads and what the result repeats of its scenario are no metrics.
bool is_measurable(std::string_view key) {
  return !is_within(key, "links") && !is_within(key, "workload") && !is_within(key, "mapping");
}

[[noreturn]] void reject_metric(const Json& result, const std::string& metric) {
  const Json flat = result.flatten();
  std::vector<std::string> valid;
  for (const auto& [pointer, value] : flat.items()) {
    std::string key = pointer.substr(1);
    std::ranges::replace(key, '/', '.');
    if (value.is_number() && is_measurable(key)) valid.push_back(std::move(key));
  }
  throw InputError(fmt::format("metric = '{}': this scenario has no such result. {}", metric,
                               choices_for(metric, {valid.begin(), valid.end()})));
}

/// The best value of a time or a rate that the hardware's bound allows.
std::optional<double> best_possible(const Result& result, const Measurement& row, double simulated) {
  const std::string& metric = row.metric;
  Seconds time(result.metrics.time_s);
  Seconds bound = result.hardware_bound;
  if (metric == "ttft_s") return result.first_token_bound.real();
  if (metric == "tokens_per_s_per_user" && result.scenario.job.workload.generates()) {
    time -= result.first_token;
    bound -= result.first_token_bound;
  }
  if (!bound) return std::nullopt;
  if (metric == "time_s") return bound.real();
  return row.is_rate() ? std::optional(simulated * (time / bound)) : std::nullopt;
}

std::string unit_slip(const Job& job, double ratio) {
  const auto* step = job.workload.as<Transformer>();
  const Sequences batch = step != nullptr ? step->batch.groups.front() : Sequences{};
  const double factor = std::max(ratio, 1 / ratio);
  const std::vector<std::pair<const char*, Count>> suspects{
      {"the sequence length", batch.decodes ? batch.cached : batch.tokens},
      {"the batch", batch.count},
      {"the chip count", job.chips},
      {"bits against bytes", 8},
      {"a unit's prefix", 1000}};
  std::vector<std::string> near;
  for (const auto& [name, value] : suspects) {
    // A small factor is easily met by chance, so it has to be met more closely.
    const double slack = std::min(0.08 * std::log2(real(value)), 0.35);
    if (value > 1 && std::abs(std::log(factor / real(value))) < slack)
      near.push_back(fmt::format("{} ({})", name, with_commas(value)));
  }
  if (near.empty()) return "";
  return fmt::format("The measurement is {:.4g} times too {}, which is close to {}: check its unit.", factor,
                     ratio > 1 ? "small" : "large", fmt::join(near, " or "));
}

Comparison judge(const Measurement& measurement, const Result& result, double tolerance) {
  const Json json = to_json(result);
  const std::optional<double> found = metric_of(json, measurement.metric);
  if (!found || !is_measurable(measurement.metric)) reject_metric(json, measurement.metric);
  const double simulated = *found;
  Comparison comparison{.simulated = simulated, .error = simulated / measurement.value - 1};
  comparison.verdict = std::abs(comparison.error) <= tolerance ? Verdict::agrees : Verdict::differs;
  const std::optional<double> best = best_possible(result, measurement, simulated);
  const bool is_rate = measurement.is_rate();
  if (best && (is_rate ? measurement.value > *best * (1 + 1e-9) : measurement.value < *best * (1 - 1e-9))) {
    comparison.verdict = Verdict::impossible;
    comparison.remark = fmt::format("The hardware's peak compute and bandwidth allow at {} {:.4g}. ",
                                    is_rate ? "most" : "least", *best);
  }
  if (comparison.verdict != Verdict::agrees && simulated > 0)
    comparison.remark += unit_slip(result.scenario.job, simulated / measurement.value);
  comparison.remark = trimmed(comparison.remark);
  return comparison;
}

}  // namespace

Comparison compare(const Measurement& measurement, double tolerance) {
  if (measurement.problem) return {.remark = *measurement.problem};
  try {
    const Result result = run(read_scenario(measurement.keys), {.advise = false});
    if (result.refusal) return {.verdict = Verdict::does_not_fit, .remark = *result.refusal};
    return judge(measurement, result, tolerance);
  } catch (const std::runtime_error& error) {
    return {.remark = error.what()};
  }
}

std::optional<double> simulated_value(const Measurement& measurement) {
  try {
    const Result result = run(read_scenario(measurement.keys), {.advise = false});
    if (result.refusal) return std::nullopt;
    // A single kernel is simulated in less time than its result takes to describe.
    if (measurement.metric == "time_s") return result.metrics.time_s;
    return metric_of(to_json(result), measurement.metric);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::vector<Comparison> compare_all(const std::vector<Measurement>& measurements, double tolerance,
                                    int workers) {
  const auto task = [&](std::size_t row) {
    const Comparison done = compare(measurements[row], tolerance);
    return to_text(
        Json{done.verdict, done.simulated ? Json(*done.simulated) : Json(), done.error, done.remark});
  };
  std::vector<Comparison> comparisons;
  for (const std::string& text : map_in_workers(measurements.size(), workers, task)) {
    const Json fields = Json::parse(text);
    comparisons.push_back({fields[0],
                           fields[1].is_null() ? std::nullopt : std::optional(fields[1].get<double>()),
                           fields[2], fields[3]});
  }
  return comparisons;
}

ErrorSummary summarise(std::vector<double> errors) {
  if (errors.empty()) return {};
  for (double& error : errors) error = std::abs(error);
  std::ranges::sort(errors);
  return {errors.size(), std::accumulate(errors.begin(), errors.end(), 0.0) / real(errors.size()),
          errors.back(), errors[(9 * errors.size() + 9) / 10 - 1]};
}

}  // namespace dfsim
