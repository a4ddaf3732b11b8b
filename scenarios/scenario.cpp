#include "scenarios/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "arch/read_system.h"
#include "arch/system_schema.h"
#include "base/errors.h"
#include "base/text.h"
#include "base/yaml.h"
#include "mapping/compile.h"
#include "mapping/own_mapping.h"
#include "mapping/strategies/uncompiled.h"
#include "scenarios/find_chips.h"
#include "scenarios/read_workload.h"
#include "sim/trace/trace.h"

namespace dfsim {
namespace {

constexpr auto sections_with_base = name_list("system", "model", draft_section);

/// A trace's scenario names every choice. Once the user changes something, those that were defaults are open
/// again, and a new system or model takes the place of the old one.
Keys keys_of_trace(const std::filesystem::path& path, const Keys& changes) {
  const hdf5::File file = open_trace(path);
  const std::optional<std::string> scenario = file.read_text("scenario");
  if (!scenario) throw InputError(path.string() + " holds no scenario");
  Keys keys = parse_yaml(*scenario, path.string() + ":scenario");
  for (const char* key : {"workload.file", "mapping.file"}) {
    if (!keys.has(key)) continue;
    Entry stored = *keys.find(key);
    stored.folder = path;
    keys.set(std::move(stored));
  }
  if (changes.begin() == changes.end()) return keys;
  const std::string defaults = file.read_text("defaults").value_or("");
  for (const std::string_view key : split(defaults, '\n')) {
    if (!key.empty()) keys.erase(key);
  }
  for (const std::string_view section : sections_with_base) {
    if (changes.has(fmt::format("{}.base", section))) keys.erase(section);
  }
  if (changes.has("mapping.file")) keys.erase("mapping");
  return keys;
}

void reject_unknown_sections(const Keys& keys) {
  const std::vector<std::string_view> sections{"system", "chips", "model", "workload", "mapping",
                                               "engine", "sweep", "cases", "search",   "pareto"};
  for (const Entry& entry : keys) {
    const std::string_view section = split(entry.key, '.').front();
    if (entry.unset || entry.key == "chips" ||
        (section != "chips" && std::ranges::count(sections, section) > 0))
      continue;
    for (const Schema* schema : all_schemas()) {
      if (schema->find(entry.key) != nullptr)
        entry.reject(fmt::format("unknown key. Did you mean '{}.{}'?", schema->section, entry.key));
    }
    entry.reject("unknown key. " + choices_for(section, sections));
  }
}

Count read_chips(Keys& keys, const Settings& mapping) {
  static const Schema schema{"", {{"chips", types::count(1 << 20), "", "Wafers, RDUs, IPUs or sockets"}}};
  const Count stages = keys.has("mapping.pp")
                           ? mapping.pp
                           : ceil_div(std::ssize(mapping.layers_per_stage), mapping.virtual_stages);
  if (!keys.has("chips"))
    keys.set("chips",
             std::to_string(std::lcm(mapping.dp * mapping.tp, mapping.ep) * std::max<Count>(stages, 1)));
  const Keys own = keys.section("chips");
  return Reader(own, schema).count("chips");
}

/// A mapping's file holds `mapping` keys, which the user's own override, and what passes would else decide.
void read_mapping_file(Scenario& scenario) {
  const Entry* named = scenario.keys.find("mapping.file");
  if (named == nullptr) return;
  const Listing file = read_named_file(*named, Listing::max_bytes);
  OwnMapping own = read_own_mapping(file);
  own.keys.apply(scenario.keys.section("mapping"));
  scenario.keys.erase("mapping");
  scenario.keys.apply(own.keys);
  scenario.job.own_mapping = std::move(own.decided);
  scenario.mapping_text = file.text;
}

/// The mapping's keys that change what the machine is.
void configure(const Keys& keys, System& system) {
  Reader in(keys, mapping_schema());
  const Count budget = in.count_or("pe_budget", system.pes());
  if (budget > system.pes()) {
    in.entry("pe_budget")
        .reject(fmt::format("a chip has only {} {}s", with_commas(system.pes()), system.pe.compute_unit));
  }
  if (budget < system.pes()) system = system.limited_to(budget);
  if (in.has("fidelity")) system.pe.passes.fill(in.choice<int>("fidelity") + 1);
  if (in.count("replicas") > system.pe.grid.x) {
    in.entry("replicas")
        .reject(fmt::format("a chip has only {} columns of PEs to divide among them", system.pe.grid.x));
  }
}

}  // namespace

const Strategy& strategy_of(const Scenario& scenario) {
  const Workload& workload = scenario.job.workload;
  const Strategy* own = uncompiled_strategy(workload);
  if (own == nullptr) return find_strategy(scenario.keys, scenario.job.system);
  // A study may name one strategy for all encodings of a stencil.
  const Entry* named = scenario.keys.find("mapping.strategy");
  if (named != nullptr && named->text != own->name && !workload.computes()) {
    named->reject(fmt::format("a {} workload takes no strategy; remove it", name_of(workload.kind)));
  }
  return *own;
}

const Schema& engine_schema() {
  static const Schema schema{
      "engine",
      {{"fold", types::flag(), "true", "With false, every repetition and replica is played, as a check"}}};
  return schema;
}

std::vector<const Schema*> all_schemas() {
  return {&workload_schema(), &mapping_schema(), &model_schema(), &system_schema(), &engine_schema()};
}

void overlay(Keys& keys, const Keys& changes) {
  Keys renamed;
  for (Entry entry : changes) {
    if (!entry.unset && std::ranges::count(sections_with_base, entry.key) > 0) entry.key += ".base";
    if (const Entry* twin = renamed.find(entry.key))
      entry.reject("the key is already set at " + twin->origin);
    renamed.set(std::move(entry));
  }
  keys.merge(renamed);
}

Arguments sort_arguments(const std::vector<std::string>& arguments) {
  Arguments sorted;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    if (argument.find('=') != std::string::npos && !std::filesystem::exists(argument, ignored)) {
      overlay(sorted.changes, parse_assignment(argument));
    } else {
      sorted.files.push_back(argument);
    }
  }
  return sorted;
}

Keys load_keys(const std::vector<std::string>& arguments) {
  const auto [files, changes] = sort_arguments(arguments);
  if (files.size() > 1) {
    throw InputError(
        fmt::format("command line: expected KEY=VALUE, found '{}' after the file {}", files[1], files[0]));
  }
  Keys keys;
  for (const std::string& file : files)
    overlay(keys, hdf5::File::is_hdf5(file) ? keys_of_trace(file, changes) : read_yaml(file));
  keys.merge(changes);
  return keys;
}

Scenario read_scenario(const Keys& given) {
  reject_unknown_sections(given);
  Keys keys = given;
  // A section that is spelt out in full, as a trace's is, needs no base.
  constexpr auto needed = name_list("system.clock", "system.pe.grid", "system.pe.memory",
                                    "system.pe.memory_bandwidth", "system.noc.link_bandwidth");
  const bool spelt_out = std::ranges::all_of(needed, [&](std::string_view key) { return keys.has(key); });
  if (!keys.has("system.base") && !spelt_out) keys.set("system.base", "generic");
  Scenario scenario{.keys = system_catalog().resolve(keys)};
  for (const char* section : {"chips", "workload", "mapping", "engine"})
    scenario.keys.apply(keys.section(section));

  read_mapping_file(scenario);
  const Entry* chips = keys.find("chips");
  const bool finds_chips = chips != nullptr && same_name(chips->text, "auto");
  if (finds_chips) scenario.keys.erase("chips");

  System& system = scenario.job.system = read_system(scenario.keys);
  scenario.job.chips = read_chips(scenario.keys, read_settings(scenario.keys, system));
  configure(scenario.keys, system);
  scenario.job.workload = read_workload(scenario.keys, keys.section("model"), system);
  scenario.fold = Reader(scenario.keys, engine_schema()).flag("fold");

  if (finds_chips) find_chips(scenario, *chips);
  if (!keys.children("sweep").empty() || !keys.children("cases").empty())
    scenario.notes.emplace_back("this is the study's base point; dfsim sweep runs all of it");

  const WorkloadKind kind = scenario.job.workload.kind;
  if (kind == WorkloadKind::collective && scenario.job.chips == 1)
    scenario.keys.find("chips")->reject("a collective needs at least 2 chips");
  if (kind == WorkloadKind::traffic && scenario.job.chips > 1)
    scenario.keys.find("chips")->reject("traffic runs on one chip's NoC");

  const Format precision = scenario.job.workload.formats.precision;
  if (const Format native = system.pe.matrix.native(precision).value_or(precision); native != precision) {
    scenario.notes.push_back(fmt::format("{} has no {}; it computes at the rate of {}", system.name,
                                         name_of(precision), name_of(native)));
  }
  return scenario;
}

}  // namespace dfsim
