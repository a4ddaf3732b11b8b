#include "scenarios/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "arch/read_system.h"
#include "arch/system_schema.h"
#include "base/text.h"
#include "base/yaml.h"
#include "mapping/compile.h"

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
    name_list("model.mlp", "model.encoder", "workload.precision", "workload.weights", "workload.kv",
              "workload.attention", "workload.sparsity", "workload.encoding", "workload.tile",
              "workload.pattern", "mapping.level", "mapping.schedule", "mapping.placement",
              "mapping.dispatch", "mapping.kernel", "mapping.layout", "mapping.fidelity", "mapping.call",
              "mapping.algorithm", "mapping.place.weights", "mapping.place.kv", "mapping.place.activations");

std::string section_of(const Scenario& scenario) {
  const Workload& workload = scenario.job.workload;
  // Generating is decoding for nearly all of its time, and a direct stencil has a strategy of its own.
  const WorkloadKind kind = workload.kind == WorkloadKind::generate ? WorkloadKind::decode : workload.kind;
  return fmt::format("system.validation.{}-{}-{}", scenario.job.system.family, strategy_of(scenario).name,
                     name_of(kind));
}

const Keys& shipped_evidence() {
  static const Keys keys = parse_yaml(embedded_evidence().front().text, "evidence", "system.validation");
  return keys;
}

std::string value_of(const Keys& keys, std::string_view key) {
  return keys.has(key) ? lower_case(keys.find(key)->text) : "default";
}

bool is_covered(const Entry& covered, std::string_view key, const Keys& keys) {
  const std::vector<std::string> items = covered.items.value_or(std::vector{covered.text});
  if (std::ranges::count(sizes, key) == 0) return std::ranges::count(items, value_of(keys, key)) > 0;
  const auto number = [](const std::string& text) { return std::strtod(text.c_str(), nullptr); };
  const double size = keys.has(key) ? number(keys.find(key)->text) : 1;
  return !items.empty() && size >= number(items.front()) && size <= number(items.back());
}

/// The figures in which a system differs from a validated one: from a preset, or from its own calibrated
/// file.
std::vector<std::string> changed_figures(const Keys& keys, const std::string& validated,
                                         const Entry& evidence) {
  const std::vector<std::string_view> presets = system_catalog().names();
  const bool shipped = evidence.origin.starts_with("evidence:") && std::ranges::count(presets, validated) > 0;
  const Keys preset = shipped ? system_catalog().resolve(validated) : Keys();
  const auto file_of = [](const Entry& entry) { return entry.origin.substr(0, entry.origin.rfind(':')); };
  std::vector<std::string> changed;
  for (const Entry& entry : keys.section("system")) {
    if (entry.key == "system.name" || entry.key == "system.description" ||
        is_within(entry.key, "system.validation") || is_within(entry.key, "system.cost"))
      continue;
    const Entry* original = preset.find(entry.key);
    const bool same =
        original != nullptr && (entry.items ? original->items == entry.items : original->text == entry.text);
    if (shipped ? !same : file_of(entry) != file_of(evidence)) changed.push_back(entry.key);
  }
  for (const Entry& entry : preset) {
    if (!keys.has(entry.key) && entry.key != "system.description") changed.push_back(entry.key);
  }
  return changed;
}

Entry list_entry(std::string key, const std::vector<std::string>& items) {
  return {.key = std::move(key), .text = fmt::format("[{}]", fmt::join(items, ", ")), .items = items};
}

}  // namespace

Expectation expectation_of(const Scenario& scenario) {
  const std::string section = section_of(scenario);
  const Keys evidence =
      (scenario.keys.has(section + ".error") ? scenario.keys : shipped_evidence()).section(section);
  if (!evidence.has(section + ".error")) {
    const std::string family = fmt::format("system.validation.{}-", scenario.job.system.family);
    const auto is_of_family = [&](const Entry& entry) { return entry.key.starts_with(family); };
    const bool knows_family = std::ranges::any_of(shipped_evidence(), is_of_family) ||
                              std::ranges::any_of(scenario.keys, is_of_family);
    return {.outside = knows_family ? std::vector<std::string>{"workload.kind", "mapping.strategy"}
                                    : std::vector<std::string>{"system"},
            .subject =
                fmt::format("{} under {}", name_of(scenario.job.workload.kind), strategy_of(scenario).name)};
  }
  Reader in(evidence, system_schema());
  const std::string name = section.substr(section.find('.') + 1);
  Expectation expectation{in.number(name + ".error"), in.count(name + ".rows")};

  const Entry systems = in.entry(name + ".systems");
  std::optional<std::vector<std::string>> fewest;
  for (const std::string& system : systems.items.value_or(std::vector{systems.text})) {
    std::vector<std::string> changed = changed_figures(scenario.keys, system, systems);
    if (!fewest || changed.size() < fewest->size()) fewest = std::move(changed);
  }
  expectation.outside = fewest.value_or(std::vector<std::string>{});
  for (const Entry& covered : evidence.section(section + ".covers")) {
    std::string key = covered.key.substr(covered.key.rfind('.') + 1);
    std::ranges::replace(key, '/', '.');
    if (!is_covered(covered, key, scenario.keys)) expectation.outside.push_back(key);
  }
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
    for (const auto& [scenario, error] : members) {
      sum += error;
      systems.insert(scenario.job.system.name);
    }
    keys.set(section + ".error", fmt::format("{:.3f}", sum / real(members.size())));
    keys.set(section + ".rows", std::to_string(members.size()));
    keys.set(list_entry(section + ".systems", {systems.begin(), systems.end()}));
    const auto cover = [&, &section = section, &members = members](std::string_view key, bool is_size) {
      std::set<std::string> values;
      std::set<Count> numbers;
      for (const auto& [scenario, error] : members) {
        values.insert(value_of(scenario.keys, key));
        if (is_size)
          numbers.insert(scenario.keys.has(key) ? std::llround(std::stod(scenario.keys.find(key)->text)) : 1);
      }
      const bool may_be_unset =
          key == "mapping.replicas" || key == "workload.sparsity" || key == "mapping.algorithm";
      if (values == std::set<std::string>{"default"} && !may_be_unset) return;
      std::string name(key);
      std::ranges::replace(name, '.', '/');
      keys.set(list_entry(
          fmt::format("{}.covers.{}", section, name),
          is_size ? std::vector{std::to_string(*numbers.begin()), std::to_string(*numbers.rbegin())}
                  : std::vector(values.begin(), values.end())));
    };
    for (const std::string_view key : sizes) cover(key, true);
    for (const std::string_view key : choices) cover(key, false);
  }
  return keys;
}

}  // namespace dfsim
