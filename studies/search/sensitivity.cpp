#include "studies/search/sensitivity.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "arch/network.h"
#include "arch/system_schema.h"
#include "base/text.h"
#include "studies/axis.h"
#include "studies/result_table.h"
#include "studies/search/search.h"
#include "studies/workers.h"

namespace dfsim {
namespace {

struct Parameter {
  std::string name;
  Keys changes;
  bool overlaps = false;  ///< It improves what other parameters also do.
};

class Improver {
 public:
  Improver(const Scenario& scenario, double factor)
      : keys_(with_software_costs(scenario.keys)), in_(keys_, system_schema()), factor_(factor) {}

  /// Rates and sizes grow, and times shrink. What is absent or takes no time cannot be improved.
  void add(std::string name, const std::vector<std::string>& keys, bool overlaps = false) {
    Parameter parameter{.name = std::move(name), .overlaps = overlaps};
    for (const std::string& key : keys) {
      const KeySpec& spec = *system_schema().find(key);
      if (!in_.has(key) && spec.fallback.empty()) continue;
      const std::string text = in_.text(key);
      const double number =
          std::stod(text) * (spec.type.dimension == Dimension::time ? 1 / factor_ : factor_);
      if (number > 0)
        parameter.changes.set("system." + key, fmt::format("{:.12g} {}", number, unit_of(text)),
                              "sensitivity");
    }
    if (!parameter.changes.children("").empty()) parameters_.push_back(std::move(parameter));
  }

  void add_columns(Grid grid) {
    Keys changes;
    const Count columns = std::llround(std::ceil(real(grid.x) * factor_));
    changes.set("system.pe.grid", to_text(Grid{columns, grid.y}), "sensitivity");
    parameters_.push_back({"PE count", changes, true});
  }

  std::vector<std::string> rates(const std::string& unit) const {
    std::vector<std::string> keys = in_.children(unit + ".rate");
    for (std::string& key : keys) key = fmt::format("{}.rate.{}", unit, key);
    return keys;
  }

  /// Every other time or rate of the system, under its own key.
  void add_the_rest() {
    for (const Entry& entry : keys_.section("system")) {
      const std::string key(name_below(entry, "system"));
      const Dimension dimension = system_schema().find(key)->type.dimension;
      const auto has_it = [&](const Parameter& parameter) { return parameter.changes.has(entry.key); };
      if ((dimension == Dimension::time || dimension == Dimension::bandwidth) && !is_within(key, "network") &&
          std::ranges::none_of(parameters_, has_it))
        add(key, {key});
    }
  }

  bool is_in_cycles(const std::string& key) { return counts_cycles(in_.text(key)); }

  std::vector<Parameter> parameters() && { return std::move(parameters_); }

 private:
  Keys keys_;
  Reader in_;
  double factor_;
  std::vector<Parameter> parameters_;
};

std::vector<Parameter> parameters_of(const Scenario& scenario, Count chips, double factor) {
  const System& system = scenario.job.system;
  Improver improver(scenario, factor);
  std::vector<std::string> compute = improver.rates("pe.matrix");
  const std::vector<std::string> vector = improver.rates("pe.vector");
  if (!vector.empty()) improver.add("matrix compute", compute);
  improver.add("vector compute", vector);
  compute.insert(compute.end(), vector.begin(), vector.end());
  improver.add("compute", compute, !vector.empty());
  // A system whose rates are given a second does not follow its clock.
  if (improver.is_in_cycles(compute.front())) improver.add("clock", {"clock"}, true);
  if (!scenario.keys.has("mapping.pe_budget")) improver.add_columns(system.pe.grid);
  improver.add("sram bandwidth", {"pe.memory_bandwidth", "pe.matrix.operand_load"});
  improver.add("sram capacity", {"pe.memory"});
  for (const MemoryTier& tier : system.tiers) {
    for (const char* part : {"bandwidth", "capacity", "latency"})
      improver.add(fmt::format("{} {}", tier.name, part), {fmt::format("memory.{}.{}", tier.name, part)});
    improver.add(tier.name + " update bandwidth", {fmt::format("memory.{}.update_bandwidth", tier.name)});
  }
  improver.add("noc bandwidth", {"noc.link_bandwidth", "noc.packet_interval"});
  improver.add("noc latency", {"noc.hop_latency", "noc.ramp_latency", "noc.read_latency"});
  const Network network(system, chips);
  for (const NetworkLevel& level : system.network) {
    if (std::ranges::count(network.axes(), &level, &NetworkAxis::level) == 0) continue;
    for (const char* part : {"bandwidth", "latency"})
      improver.add(fmt::format("{} link {}", level.name, part),
                   {fmt::format("network.{}.{}", level.name, part)});
  }
  improver.add("host bandwidth", {"host.bandwidth", "host.input_rate"});
  improver.add("host latency", {"host.latency", "host.dispatch"});
  for (const std::string& part : with_software_costs(scenario.keys).children("system.overhead"))
    improver.add(part + " overhead", {"overhead." + part});
  improver.add_the_rest();
  return std::move(improver).parameters();
}

/// A search may change the batch, so rates are compared where there are any.
double speedup_of(const Json& result, const Json& base) {
  if (base.contains("tokens_per_s"))
    return result["tokens_per_s"].get<double>() / base["tokens_per_s"].get<double>();
  return base["time_s"].get<double>() / result["time_s"].get<double>();
}

Json compared(const Parameter& parameter, const Json& result, const Json& base) {
  Json row{{"figure", parameter.name}, {"status", result["status"]}};
  for (const Entry& entry : parameter.changes) row["changes"][entry.key] = entry.text;
  if (result["status"] != "ok") {
    row["reason"] = result["reason"];
    return row;
  }
  row["speedup"] = speedup_of(result, base);
  for (const char* key : {"time_s", "bottleneck", "energy_j", "cost_usd"}) {
    if (result.contains(key)) row[key] = result[key];
  }
  Json before = Json::object();
  Json after = Json::object();
  add_to_row(before, base["mapping"]);
  add_to_row(after, result["mapping"]);
  for (const auto& [key, value] : after.items()) {
    if (before.value(key, Json()) != value) row["remapped"][key] = value;
  }
  return row;
}

}  // namespace

Json sensitivity(const Keys& keys, double factor, int workers, const RunCounter& progress) {
  const Scenario scenario = read_scenario(keys);
  const std::optional<Result> plain =
      keys.children("search").empty() ? std::optional(run(scenario)) : std::nullopt;
  Json base = plain ? to_json(*plain) : search(keys, {.runners_up = 0, .workers = workers});
  if (base["status"] != "ok") return base;
  Keys mapping = plain ? plain->scenario.keys.section("mapping") : Keys();
  mapping.set("engine.choose", "first", "sensitivity");
  const std::vector<Parameter> parameters = parameters_of(scenario, base["chips"], factor);
  Keys machine = keys;
  // With chips=auto, more memory would mean fewer chips, and so look like a loss.
  if (keys.has("chips")) machine.set("chips", base["chips"].dump(), "sensitivity");

  // The runs are: each parameter alone, all parameters but each, and all.
  const std::size_t count = parameters.size();
  std::vector<std::size_t> runs;
  for (std::size_t run = 0; run <= 2 * count; ++run) {
    if (run < count || run == 2 * count || !parameters[run - count].overlaps) runs.push_back(run);
  }
  const auto improved = [&](std::size_t task) {
    const std::size_t run = runs[task];
    Keys changed = machine;
    for (std::size_t parameter = 0; parameter < count; ++parameter) {
      if (run < count ? run == parameter : run - count != parameter && !parameters[parameter].overlaps)
        changed.merge(parameters[parameter].changes);
    }
    const Json result = answer(changed);
    if (!keys.children("search").empty() || (result["status"] == "ok" && speedup_of(result, base) >= 1))
      return to_line(result);
    // The quick search may miss a mapping that it found on the machine before.
    changed.merge(mapping);
    const Json unmoved = answer(changed);
    const bool is_better =
        unmoved["status"] == "ok" && (result["status"] != "ok" || speedup_of(unmoved, result) > 1);
    return to_line(is_better ? unmoved : result);
  };
  std::vector<Json> results(2 * count + 1, Json::object());
  stream_from_workers(
      runs.size(), workers, improved,
      [&](std::size_t task, const std::optional<std::string>& line) {
        results[runs[task]] = result_in(line);
      },
      progress);

  const auto ran = [](const Json& result) { return result.value("status", "") == "ok"; };
  const Json& all = results.back();
  std::vector<Json> rows;
  for (std::size_t parameter = 0; parameter < count; ++parameter) {
    Json& row = rows.emplace_back(compared(parameters[parameter], results[parameter], base));
    if (ran(all) && ran(results[count + parameter]))
      row["speedup_after_others"] = speedup_of(all, results[count + parameter]);
  }
  std::ranges::stable_sort(rows, std::greater(), [](const Json& row) {
    return std::pair(row.value("speedup", 0.0), row.value("speedup_after_others", 0.0));
  });
  base["factor"] = factor;
  if (ran(all)) base["speedup_of_all"] = speedup_of(all, base);
  base["figures"] = rows;
  return base;
}

}  // namespace dfsim
