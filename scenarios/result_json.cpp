#include "scenarios/result_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "arch/cost.h"
#include "base/text.h"
#include "graph/transformer/transformer.h"
#include "scenarios/evidence.h"

namespace dfsim {
namespace {

std::string_view largest(const std::array<double, cause_count>& by_cause) {
  return name_of(static_cast<Cause>(std::ranges::max_element(by_cause) - by_cause.begin()));
}

Json typed(const std::string& text) {
  Json value = Json::parse(text, nullptr, false);
  return value.is_number() || value.is_boolean() ? value : Json(text);
}

void add_expectation(Json& json, const Result& result) {
  const Expectation expectation = expectation_of(result.scenario);
  if (expectation.error) {
    json["expected_error"] = *expectation.error;
    json["evidence"] =
        fmt::format("the mean over {}, cross-validated", counted(expectation.rows, "measured row"));
  } else {
    json["evidence"] = "no measured row is of " + expectation.subject;
  }
  json["outside_validation"] = expectation.outside;
}

void add_rates(Json& json, const Result& result) {
  const auto add = [&](const char* key, std::optional<double> rate) {
    if (rate) json[key] = *rate;
  };
  const Rates& rates = result.rates;
  add("tokens_per_s", rates.tokens_per_s);
  add("tokens_per_round", rates.tokens_per_round);
  add("samples_per_s", rates.samples_per_s);
  add("tokens_per_s_per_user", rates.tokens_per_s_per_user);
  add("ttft_s", rates.ttft_s);
  add("mean_latency_s", rates.mean_latency_s);
  add("delivered_flops_per_s", rates.delivered_flops_per_s);
  if (rates.flops_per_s) json["flops"] = exact_number(result.flops.value());
  add("flops_per_s", rates.flops_per_s);
  add("share_of_peak", rates.share_of_peak);
}

void add_operators(Json& json, const Metrics& metrics) {
  constexpr std::size_t listed = 5;
  std::vector<std::pair<std::string, double>> operators(std::from_range, metrics.pe_seconds);
  std::ranges::stable_sort(operators, std::greater(), &std::pair<std::string, double>::second);
  const double all = std::ranges::fold_left(operators | std::views::values, 0.0, std::plus());
  for (const auto& [name, seconds] : operators | std::views::take(all > 0 ? listed : 0))
    json["operators"].push_back({{"name", name}, {"share", seconds / all}});
}

void add_use(Json& json, const Result& result) {
  const Metrics& metrics = result.metrics;
  const System& system = result.scenario.job.system;
  const auto share = [&](double weighted) { return std::min(weighted / metrics.time_s, 1.0); };
  if (metrics.compute_allocation > 0) {
    json["allocation_ratio"] = share(metrics.compute_allocation);
    json["load_balance"] = share(metrics.load_balance);
    json["arithmetic_intensity"] = result.arithmetic_intensity;
    json["allocation_by_unit"][system.pe.compute_unit] = share(metrics.compute_allocation);
    if (!system.pe.memory_unit.empty())
      json["allocation_by_unit"][system.pe.memory_unit] = share(metrics.memory_allocation);
  }
  if (result.sections > 0) json["sections"] = result.sections;
  for (std::size_t cause = 0; cause < cause_count; ++cause)
    json["time_by_cause"][name_of(static_cast<Cause>(cause))] = metrics.time_by_cause[cause];
  const double latency = metrics.time_by_cause[index_of(Cause::latency)];
  json["latency_by_cause"] = {{"launches", metrics.launch_s},
                              {"sampling", metrics.sampling_s},
                              {"hops", std::max(latency - metrics.launch_s - metrics.sampling_s, 0.0)}};
  add_operators(json, metrics);
  for (const auto& [tier, bytes] : metrics.peak_bytes)
    json["peak_memory_bytes"][system.tier_name(tier)] = std::llround(bytes);
  double off_chip = 0;
  for (const auto& [tier, bytes] : metrics.moved_bytes) off_chip += bytes;
  json["off_chip_bytes"] = exact_number(static_cast<Wide>(std::round(off_chip)));
  json["links"] = Json::array();
  for (const ResourceUse& link : metrics.busiest_links) {
    json["links"].push_back({{"name", link.name},
                             {"kind", name_of(link.cause)},
                             {"chip", link.chip},
                             {"port", link.port},
                             {"load", share(link.busy_s)},
                             {"bytes", link.bytes},
                             {"waited_s", link.waited_s}});
  }
  if (system.power) {
    const double energy =
        system.power->idle.real() * real(result.scenario.job.chips) * metrics.time_s + metrics.dynamic_joules;
    json["power_w"] = energy / metrics.time_s;
    json["energy_j"] = energy;
    if (result.rates.tokens_per_s)
      json["energy_per_token_j"] = energy / metrics.time_s / *result.rates.tokens_per_s;
  }
}

}  // namespace

Json exact_number(Wide number) {
  return number <= std::numeric_limits<std::uint64_t>::max() ? Json(static_cast<std::uint64_t>(number))
                                                             : Json(real(number));
}

Json section_to_json(const Keys& keys, const std::string& section) {
  Json json = Json::object();
  for (const std::string& name : keys.children(section)) {
    const std::string key = fmt::format("{}.{}", section, name);
    const Entry* entry = keys.find(key);
    if (entry == nullptr) {
      json[name] = section_to_json(keys, key);
    } else if (entry->items) {
      json[name] = Json::array();
      for (const std::string& item : *entry->items) json[name].push_back(typed(item));
    } else {
      json[name] = typed(entry->text);
    }
  }
  return json;
}

Json to_json(const Result& result) {
  const Job& job = result.scenario.job;
  const Metrics& metrics = result.metrics;
  Json json{{"status", result.refusal ? "does_not_fit" : "ok"}};
  if (result.refusal) {
    json["reason"] = *result.refusal;
  } else {
    json["time_s"] = metrics.time_s;
    json["bottleneck"] = largest(metrics.time_by_cause);
    json["bound_time_s"] = metrics.bound_s;
    json["bound_by"] = largest(metrics.bound_by_cause);
    if (result.hardware_bound) json["hardware_bound_s"] = result.hardware_bound.real();
    add_expectation(json, result);
    add_rates(json, result);
    add_use(json, result);
    json["transfers"] = exact_number(static_cast<Wide>(std::round(metrics.transfers)));
    json["events"] = metrics.events;
    if (result.sampled_steps > 0) json["sampled_decode_steps"] = result.sampled_steps;
  }
  json["system"] = job.system.name;
  json["software"] = job.system.software.name;
  json["chips"] = job.chips;
  if (!result.refusal) json["chips_used"] = result.chips_used;
  const DesignCost cost = cost_of(result.scenario.keys, job.system, job.chips);
  json["area_m2"] = cost.area_m2;
  json["cost_usd"] = cost.usd;
  if (job.workload.model() != nullptr) {
    const Model& model = *job.workload.model();
    json["model"] = model.name;
    json["parameters"] = exact_number(parameter_count(model));
    json["active_parameters"] =
        model.experts ? exact_number(active_parameter_count(model)) : Json(json["parameters"]);
    if (!model.encoder)
      json["kv_bytes_per_token"] = exact_number(kv_bytes_per_token(model, job.workload.formats.kv).value());
  }
  if (const auto* user = job.workload.as<UserGraph>())
    json["parameters"] = exact_number(user->file->graph.parameters());
  for (const char* section : {"workload", "mapping"})
    json[section] = section_to_json(result.scenario.keys, section);
  if (!result.scenario.notes.empty()) json["notes"] = result.scenario.notes;
  return json;
}

std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}
std::string to_json_text(const Result& result) {
  return to_text(to_json(result));
}

}  // namespace dfsim
