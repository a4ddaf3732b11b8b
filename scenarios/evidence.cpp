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
              "mapping.dp", "mapping.tp", "mapping.pp", "mapping.cp", "mapping.fsdp", "mapping.replicas");
/// Choices are covered if a row made the same one.
constexpr auto choices =
    name_list("model.mlp", "model.encoder", "model.window.tokens", "workload.precision", "workload.weights",
              "workload.kv", "workload.attention", "workload.sparsity", "workload.encoding", "workload.tile",
              "workload.pattern", "workload.routing", "mapping.level", "mapping.schedule",
              "mapping.placement", "mapping.dispatch", "mapping.kernel", "mapping.layout", "mapping.fidelity",
              "mapping.call", "mapping.algorithm", "mapping.place.weights", "mapping.place.kv",
              "mapping.place.activations", "mapping.file", "mapping.disable_passes");

/// What a key is if it is left out.
std::string usual_value(std::string_view key) {
  const KeySpec* spec = spec_of(key);
  return spec != nullptr && !spec->fallback.empty() ? lower_case(spec->fallback) : "default";
}

std::string value_of(const Keys& keys, std::string_view key) {
  return keys.has(key) ? lower_case(keys.find(key)->text) : usual_value(key);
}

/// A mechanism that rows without it say nothing about.
struct Mechanism {
  std::string name;
  std::string_view key;
};

std::vector<Mechanism> mechanisms_of(const Scenario& scenario) {
  std::vector<Mechanism> all;
  const auto* step = scenario.job.workload.as<Transformer>();
  if (step == nullptr) return all;
  const std::string part = value_of(scenario.keys, "workload.only");
  const bool is_whole = part == usual_value("workload.only");
  if (!is_whole) all.push_back({"only-" + part, "workload.only"});
  const bool has_layer = is_whole || part == "layer";
  if (step->model.experts && has_layer) all.push_back({"experts", "model.experts.count"});
  if (step->model.latent && (has_layer || part == "attention"))
    all.push_back({"latent-attention", "model.latent.kv_rank"});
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
  for (const Mechanism& mechanism : mechanisms_of(scenario)) section += fmt::format("-{}", mechanism.name);
  return section;
}

const Keys& shipped_evidence() {
  static const Keys keys = parse_yaml(embedded_evidence().front().text, "evidence", "system.validation");
  return keys;
}

double number_of(const Keys& keys, std::string_view key) {
  return keys.has(key) ? parse_quantity(keys.find(key)->text, Dimension::none) : 1;
}

/// Dots would nest in a system file.
std::string cover_name(std::string_view key) {
  std::string name(key);
  std::ranges::replace(name, '.', '/');
  return name;
}

std::string cover_key(const std::string& section, std::string_view key) {
  return fmt::format("{}.covers.{}", section, cover_name(key));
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

std::string file_of(const Entry& entry) {
  return entry.origin.substr(0, entry.origin.rfind(':'));
}

/// The parameters in which a system differs from a validated one: from a preset, or from its own calibrated
/// file.
std::vector<std::string> changed_parameters(const Scenario& scenario, const std::string& validated,
                                            const Entry& evidence) {
  const Keys& keys = scenario.keys;
  const std::vector<std::string_view> presets = system_catalog().names();
  const bool shipped = evidence.origin.starts_with("evidence:") && std::ranges::count(presets, validated) > 0;
  const Keys preset = shipped ? system_catalog().resolve(validated) : Keys();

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

/// `software` if no row had it, and the parameters in which it differs from its preset or its calibrated
/// file. Evidence that lists no software says nothing of it.
std::vector<std::string> uncovered_software(const Scenario& scenario, const Entry* covered) {
  if (covered == nullptr) return {};
  const std::string& name = scenario.job.system.software.name;
  const bool is_covered = std::ranges::count(covered->values(), name) > 0;
  const bool is_preset = std::ranges::count(software_catalog().names(), name) > 0;
  const bool shipped = covered->origin.starts_with("evidence:");
  std::vector<std::string> outside;
  if (!is_covered) outside.emplace_back("software");
  if (!is_covered && !is_preset) return outside;

  const Keys preset = is_preset ? software_catalog().resolve(name) : Keys();
  const auto was_calibrated = [&](const Entry& entry) {
    return !shipped &&
           (file_of(entry) == file_of(*covered) || file_of(entry).ends_with("." + name + ".yaml"));
  };
  const auto is_label = [](const Entry& entry) {
    return entry.key == "software.name" || entry.key == "software.description";
  };
  for (const Entry& entry : scenario.keys.section("software")) {
    if (!is_label(entry) && !was_calibrated(entry) &&
        !is_same_parameter(entry, preset.find(entry.key), scenario.job.system.clock))
      outside.push_back(entry.key);
  }
  for (const Entry& entry : preset) {
    if (!is_label(entry) && !scenario.keys.has(entry.key)) outside.push_back(entry.key);
  }
  std::ranges::sort(outside);
  return outside;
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
  for (const Mechanism& mechanism : mechanisms_of(scenario)) {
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
  std::ranges::move(uncovered_software(scenario, evidence.find(cover_key(section, "software"))),
                    std::back_inserter(expectation.outside));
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
    std::set<std::string> software;
    std::vector<Keys> scenarios;
    for (const auto& [scenario, error] : members) {
      sum += error;
      systems.insert(scenario.job.system.name);
      software.insert(scenario.job.system.software.name);
      scenarios.push_back(scenario.keys);
    }
    keys.set(section + ".error", fmt::format("{:.3f}", sum / real(members.size())));
    keys.set(section + ".rows", std::to_string(members.size()));
    keys.set(list_entry(section + ".systems", {systems.begin(), systems.end()}));
    keys.set(list_entry(cover_key(section, "software"), {software.begin(), software.end()}));
    add_covers(keys, section, scenarios);
  }
  return keys;
}

std::map<std::string, std::vector<std::string>> usual_covers() {
  std::map<std::string, std::vector<std::string>> covers;
  for (const std::string_view key : sizes) covers[cover_name(key)].assign(2, "1");
  for (const std::string_view key : choices) covers[cover_name(key)] = {usual_value(key)};
  return covers;
}

}  // namespace dfsim
