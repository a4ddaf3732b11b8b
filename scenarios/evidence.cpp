#include "scenarios/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "arch/read_system.h"
#include "arch/system_schema.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/yaml.h"
#include "mapping/choice/choose.h"

namespace dfsim {

std::span<const EmbeddedFile> embedded_evidence();

namespace {

/// Sizes are covered between the least and the greatest that a row had.
constexpr auto sizes =
    name_list("chips", "model.layers", "model.hidden", "workload.batch", "workload.seq_len",
              "workload.output_len", "workload.m", "workload.k", "workload.n", "workload.iterations",
              "mapping.dp", "mapping.tp", "mapping.pp", "mapping.replicas");
/// Choices are covered if a row made the same one.
constexpr auto choices =
    name_list("model.mlp", "model.encoder", "model.window.tokens", "workload.precision", "workload.weights",
              "workload.kv", "workload.attention", "workload.sparsity", "workload.encoding", "workload.tile",
              "workload.pattern", "mapping.level", "mapping.schedule", "mapping.placement",
              "mapping.dispatch", "mapping.kernel", "mapping.layout", "mapping.fidelity", "mapping.call",
              "mapping.algorithm", "mapping.place.weights", "mapping.place.kv", "mapping.place.activations",
              "mapping.file", "mapping.disable_passes");

/// A mechanism that rows without it say nothing about.
struct Mechanism {
  std::string_view name;
  std::string_view key;
};

std::vector<Mechanism> mechanisms_of(const Workload& workload) {
  std::vector<Mechanism> all;
  const auto* step = workload.as<Transformer>();
  if (step == nullptr) return all;
  if (step->model.experts) all.push_back({"experts", "model.experts.count"});
  if (step->model.latent) all.push_back({"latent-attention", "model.latent.kv_rank"});
  if (step->speculation) all.push_back({"speculation", "workload.speculative"});
  return all;
}

/// Of the same family, strategy and kind of workload, whatever the model.
std::string plain_section_of(const Scenario& scenario) {
  const Workload& workload = scenario.job.workload;
  // Generating is decoding for nearly all of its time, and a direct stencil has a strategy of its own.

  return fmt::format("system.validation.{}-{}-{}", scenario.job.system.family, strategy_of(scenario).name,
                     workload.generates() ? "decode" : workload.name());
}

std::string section_of(const Scenario& scenario) {
  std::string section = plain_section_of(scenario);
  for (const Mechanism& mechanism : mechanisms_of(scenario.job.workload))
    section += fmt::format("-{}", mechanism.name);
  return section;
}

const Keys& shipped_evidence() {
  static const Keys keys = parse_yaml(embedded_evidence().front().text, "evidence", "system.validation");
  return keys;
}

/// What a key is if it is left out.
std::string usual_value(std::string_view key) {
  const KeySpec* spec = spec_of(key);
  return spec != nullptr && !spec->fallback.empty() ? lower_case(spec->fallback) : "default";
}

std::string value_of(const Keys& keys, std::string_view key) {
  return keys.has(key) ? lower_case(keys.find(key)->text) : usual_value(key);
}

double number_of(const Keys& keys, std::string_view key) {
  return keys.has(key) ? parse_quantity(keys.find(key)->text, Dimension::none) : 1;
}

/// Dots would nest in a system file.
std::string cover_key(const std::string& section, std::string_view key) {
  std::string name(key);
  std::ranges::replace(name, '.', '/');
  return fmt::format("{}.covers.{}", section, name);
}

/// A key that the evidence does not list had its usual value in every row.
std::vector<std::string> uncovered_keys(const Keys& evidence, const std::string& section, const Keys& keys) {
  const auto covered = [&](std::string_view key, const std::string& usual) {
    const Entry* entry = evidence.find(cover_key(section, key));
    return entry != nullptr ? entry->values() : std::vector{usual};
  };
  std::vector<std::string> outside;
  for (const std::string_view key : sizes) {
    const std::vector<std::string> ends = covered(key, "1");
    const double size = number_of(keys, key);
    if (ends.empty() || size < parse_quantity(ends.front(), Dimension::none) ||
        size > parse_quantity(ends.back(), Dimension::none))
      outside.emplace_back(key);
  }
  for (const std::string_view key : choices) {
    if (std::ranges::count(covered(key, usual_value(key)), value_of(keys, key)) == 0)
      outside.emplace_back(key);
  }
  return outside;
}

bool is_same_parameter(const Entry& entry, const Entry* original, Hertz clock) {
  if (original == nullptr) return false;
  if (entry.items ? original->items == entry.items : original->text == entry.text) return true;
  const Type& type = spec_of(entry.key)->type;
  return type.kind == Type::Kind::number && parse_quantity(entry.text, type.dimension, clock) ==
                                                parse_quantity(original->text, type.dimension, clock);
}

/// The parameters in which a system differs from a validated one: from a preset, or from its own calibrated
/// file.
std::vector<std::string> changed_parameters(const Scenario& scenario, const std::string& validated,
                                            const Entry& evidence) {
  const Keys& keys = scenario.keys;
  const std::vector<std::string_view> presets = system_catalog().names();
  const bool shipped = evidence.origin.starts_with("evidence:") && std::ranges::count(presets, validated) > 0;
  const Keys preset = shipped ? system_catalog().resolve(validated) : Keys();
  const auto file_of = [](const Entry& entry) { return entry.origin.substr(0, entry.origin.rfind(':')); };
  std::vector<std::string> changed;
  for (const Entry& entry : keys.section("system")) {
    if (entry.key == "system.name" || entry.key == "system.description" ||
        is_within(entry.key, "system.validation") || is_within(entry.key, "system.cost"))
      continue;
    if (shipped ? !is_same_parameter(entry, preset.find(entry.key), scenario.job.system.clock)
                : file_of(entry) != file_of(evidence))
      changed.push_back(entry.key);
  }
  for (const Entry& entry : preset) {
    if (!keys.has(entry.key) && entry.key != "system.description") changed.push_back(entry.key);
  }
  std::ranges::sort(changed);
  return changed;
}

Entry list_entry(std::string key, const std::vector<std::string>& items) {
  return {.key = std::move(key), .text = fmt::format("[{}]", fmt::join(items, ", ")), .items = items};
}

Expectation no_evidence(const Scenario& scenario) {
  const auto has_rows = [&](const std::string& prefix) {
    const auto begins = [&](const Entry& entry) { return entry.key.starts_with(prefix); };
    return std::ranges::any_of(shipped_evidence(), begins) || std::ranges::any_of(scenario.keys, begins);
  };
  const Job& job = scenario.job;
  if (!has_rows(fmt::format("system.validation.{}-", job.system.family)))
    return {.outside = {"system"}, .subject = "this machine or its family"};
  Expectation none{.subject = std::string(job.workload.name())};
  for (const Mechanism& mechanism : mechanisms_of(job.workload)) {
    none.subject += fmt::format(" {} {}", none.outside.empty() ? "with" : "and", mechanism.name);
    none.outside.emplace_back(mechanism.key);
  }
  none.subject += fmt::format(" under {} on this family", strategy_of(scenario).name);
  if (none.outside.empty() || !has_rows(plain_section_of(scenario) + "."))
    none.outside.insert(none.outside.end(), {"workload.kind", "mapping.strategy"});
  return none;
}

/// The least and the greatest of a size, and all values of a choice.
void add_covers(Keys& evidence, const std::string& section, const std::vector<Keys>& rows) {
  for (const std::string_view key : sizes) {
    std::set<double> values;
    for (const Keys& row : rows) values.insert(number_of(row, key));
    if (values == std::set{1.0}) continue;
    evidence.set(list_entry(cover_key(section, key), {fmt::format("{:.0f}", *values.begin()),
                                                      fmt::format("{:.0f}", *values.rbegin())}));
  }
  for (const std::string_view key : choices) {
    std::set<std::string> values;
    for (const Keys& row : rows) values.insert(value_of(row, key));
    if (values != std::set{usual_value(key)})
      evidence.set(list_entry(cover_key(section, key), {values.begin(), values.end()}));
  }
}

}  // namespace

Expectation expectation_of(const Scenario& scenario) {
  const std::string section = section_of(scenario);
  const Keys evidence =
      (scenario.keys.has(section + ".error") ? scenario.keys : shipped_evidence()).section(section);
  if (!evidence.has(section + ".error")) return no_evidence(scenario);
  Reader in(evidence, system_schema());
  const std::string name = section.substr(section.find('.') + 1);
  Expectation expectation{in.number(name + ".error"), in.count(name + ".rows")};

  const Entry systems = in.entry(name + ".systems");
  std::optional<std::vector<std::string>> fewest;
  for (const std::string& system : systems.values()) {
    std::vector<std::string> changed = changed_parameters(scenario, system, systems);
    if (!fewest || changed.size() < fewest->size()) fewest = std::move(changed);
  }
  expectation.outside = fewest.value_or(std::vector<std::string>{});
  std::ranges::move(uncovered_keys(evidence, section, scenario.keys),
                    std::back_inserter(expectation.outside));
  return expectation;
}

Keys describe_evidence(const std::vector<HeldOutRow>& rows, const std::string& family) {
  std::map<std::string, std::vector<std::pair<Scenario, double>>> sections;
  for (const HeldOutRow& row : rows) {
    Scenario scenario = read_scenario(row.keys);
    scenario.keys.apply(choose_mapping(scenario.job, strategy_of(scenario), scenario.keys).keys);
    scenario.job.system.family = family;
    const std::string section = section_of(scenario);
    sections[section].emplace_back(std::move(scenario), std::abs(row.error));
  }
  Keys keys;
  for (const auto& [section, members] : sections) {
    double sum = 0;
    std::set<std::string> systems;
    std::vector<Keys> scenarios;
    for (const auto& [scenario, error] : members) {
      sum += error;
      systems.insert(scenario.job.system.name);
      scenarios.push_back(scenario.keys);
    }
    keys.set(section + ".error", fmt::format("{:.3f}", sum / real(members.size())));
    keys.set(section + ".rows", std::to_string(members.size()));
    keys.set(list_entry(section + ".systems", {systems.begin(), systems.end()}));
    add_covers(keys, section, scenarios);
  }
  return keys;
}

}  // namespace dfsim
