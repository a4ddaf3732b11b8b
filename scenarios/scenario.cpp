#include "scenarios/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "arch/read_system.h"
#include "arch/system_schema.h"
#include "base/encoding.h"
#include "base/errors.h"
#include "base/text.h"
#include "base/yaml.h"
#include "mapping/choice/choose.h"
#include "mapping/own_mapping.h"
#include "mapping/strategies/uncompiled.h"
#include "scenarios/find_chips.h"
#include "scenarios/read_workload.h"
#include "sim/trace/trace.h"

namespace dfsim {
namespace {

constexpr auto sections_with_base = name_list("system", "software", "model", draft_section);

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
    // Kept now, since the trace may be replaced while a study runs.
    static std::set<std::string> kept;
    stored.shipped_file = *kept.insert(file.read_text(stored_name(key)).value_or("")).first;
    keys.set(std::move(stored));
  }
  const bool has_software = keys.has("software.name");
  // The trace holds every parameter of its software, so no preset may add one.
  keys.set("software.base", "bare");
  // The releases without software had no finite buffers either.
  if (!has_software && !keys.has("system.noc.virtual_channels")) keys.set("system.noc.virtual_channels", "0");
  if (changes.empty()) {
    // What the trace does not name was at its default.
    keys.set("engine.choose", "first");
    const Entry* strategy = keys.find("mapping.strategy");
    if (strategy != nullptr && strategy->text == "whole-graph" && !keys.has("mapping.allocation"))
      keys.set("mapping.allocation", "pace");
    return keys;
  }
  const std::string stored_defaults = file.read_text("defaults").value_or("");
  std::vector<std::string_view> defaults = split(stored_defaults, '\n');
  const bool chose_software = std::erase(defaults, "software") == 0 && has_software;
  if (!chose_software && (changes.has("system.base") || (has_software && changes.has("workload.kind"))))
    keys.erase("software");
  for (const std::string_view key : defaults) {
    if (!key.empty()) keys.erase(key);
  }
  for (const std::string_view section : sections_with_base) {
    if (changes.has(fmt::format("{}.base", section))) keys.erase(section);
  }
  if (changes.has("mapping.file")) keys.erase("mapping");
  return keys;
}

/// `batch` and `model.batch` are both `workload.batch` in the wrong place.
void reject_if_misplaced(const Entry& entry, std::string_view name) {
  for (const Schema* schema : all_schemas()) {
    if (name != "base" && schema->find(name) != nullptr)
      entry.reject(fmt::format("unknown key. Did you mean '{}.{}'?", schema->section, name));
  }
}

/// Finds what the readers of the sections do not see: a key outside them all, and a misspelt `null`.
void check_names(const Keys& keys) {
  const std::vector<std::string_view> sections{"system", "software", "chips", "model",  "workload", "mapping",
                                               "engine", "sweep",    "cases", "search", "pareto"};
  const std::vector<const Schema*> schemas = all_schemas();
  for (const Entry& entry : keys) {
    const std::string_view section = std::string_view(entry.key).substr(0, entry.key.find('.'));
    if (std::ranges::count(sections, section) == 0 || entry.key.starts_with("chips.")) {
      if (keys.has("model_type"))
        entry.reject("this is a Hugging Face config, not a scenario; give it as model=FILE");
      if (keys.has("base"))
        entry.reject("this is not a scenario; give the file as system=FILE or model=FILE");
      reject_if_misplaced(entry, entry.key);
      entry.reject("unknown key. " + choices_for(section, sections));
    }
    const auto schema = std::ranges::find(schemas, section, &Schema::section);
    if (schema == schemas.end() || entry.key == section || is_within(entry.key, draft_section)) continue;
    const std::string_view name = std::string_view(entry.key).substr(section.size() + 1);
    if ((*schema)->find(name) != nullptr) continue;
    try {
      (*schema)->check_name(entry);
    } catch (const InputError& error) {
      if (std::string_view(error.what()).find("Did you mean") == std::string_view::npos)
        reject_if_misplaced(entry, name);
      throw;
    }
  }
}

void respell_scenario(Keys& keys) {
  for (const Schema* schema : all_schemas()) respell(keys, *schema);
  keys.update([](Entry& entry) {
    const bool is_name = entry.key == "mapping.strategy" || entry.key == "system.compiler.strategy" ||
                         entry.key == "system.family" || is_within(entry.key, "mapping.place");
    if (is_name) entry.text = lower_case(entry.text);
  });
}

/// Only what is typed for one scenario is checked. A study may take a tier from some systems that others
/// lack.
void check_typed_removals(const Keys& keys, const Keys& changes) {
  const auto removes = [](const Entry& entry) { return entry.unset && entry.key.starts_with("system."); };
  if (std::ranges::none_of(changes, removes)) return;
  Keys merged = keys;
  merged.merge(changes);
  if (!merged.section("sweep").empty() || !merged.section("cases").empty()) return;
  Keys base = merged.section("system.base");
  if (!base.has("system.base")) base.set("system.base", "generic");
  Keys present = system_catalog().resolve(base);
  present.merge(keys.section("system"));
  check_removals(present, changes.section("system"));
}

Count read_chips(Keys& keys, const Settings& settings) {
  const Wide needed = Wide{fewest_in_a_stage(settings)} * settings.pp;
  if (!keys.has("chips")) keys.set("chips", fmt::format("{}", needed));
  Keys own = keys.section("chips");
  respell(own, top_schema());
  keys.merge(own);
  return Reader(own, top_schema()).count("chips");
}

/// A NoC trace has as many chips as it recorded, each with a share of the work that is its own.
void take_chips_of_traffic(Scenario& scenario) {
  Job& job = scenario.job;
  const Count chips = job.workload.samples();
  if (job.chips != 1 && job.chips != chips) {
    scenario.keys.find("chips")->reject(chips == 1 ? "traffic runs on one chip's NoC"
                                                   : "the NoC trace has " + counted(chips, "device"));
  }
  if (job.chips != chips) scenario.keys.set("chips", std::to_string(chips));
  job.chips = chips;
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
    named->reject(fmt::format("a {} workload takes no strategy; remove it", workload.name()));
  }
  return *own;
}

const Schema& top_schema() {
  static const Schema schema{"",
                             {{"chips", types::count(limits::chips), "",
                               "Wafers, RDUs, IPUs or sockets; `auto` finds the fewest that hold the "
                               "scenario. By default dp x cp x tp x pp"}}};
  return schema;
}

const Schema& engine_schema() {
  static const Schema schema{
      "engine",
      {{"fold", types::flag(), "true", "With false, every repetition and replica is simulated, as a check"},
       {"effort", types::number(0.01, 100), "1",
        "How long the search for a mapping may take, in about half seconds"},
       {"choose", types::choice({"fastest", "first"}), "fastest",
        "What open keys of the mapping get: the fastest values that a quick search finds, or the first that "
        "fit"}}};
  return schema;
}

std::vector<const Schema*> all_schemas() {
  return {&workload_schema(), &mapping_schema(),  &model_schema(),
          &system_schema(),   &software_schema(), &engine_schema()};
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
  for (const std::string& file : files) {
    std::error_code ignored;
    if (std::filesystem::exists(file, ignored)) continue;
    for (const auto& [section, catalog] : {std::pair("system", &system_catalog()),
                                           {"model", &model_catalog()},
                                           {"software", &software_catalog()}}) {
      if (std::ranges::count(catalog->names(), lower_case(file)) > 0)
        throw InputError(fmt::format("there is no file {0}. Did you mean {1}={0}?", file, section));
    }
    if (!changes.empty() && file.find('.') == std::string::npos) {
      throw InputError(
          fmt::format("command line: '{}' is neither a file nor KEY=VALUE. Put quotes around a value with a "
                      "space: 'system.clock=1 GHz'",
                      excerpt(file)));
    }
  }
  if (files.size() > 1) {
    throw InputError(
        fmt::format("command line: expected KEY=VALUE, found '{}' after the file {}", files[1], files[0]));
  }
  Keys keys;
  for (const std::string& file : files)
    overlay(keys, hdf5::File::is_hdf5(file) ? keys_of_trace(file, changes) : read_yaml(file));
  if (!changes.has("system.base")) check_typed_removals({}, keys);
  check_typed_removals(keys, changes);
  keys.merge(changes);
  return keys;
}

Keys resolve_machine(const Keys& given) {
  // That a section was taken away as a whole is done with: the default comes in its place.
  Keys keys;
  for (const Entry& entry : given) {
    const bool is_machine = is_within(entry.key, "system") || is_within(entry.key, "software");
    if (is_machine && (!entry.unset || entry.key.find('.') != std::string::npos)) keys.append(entry);
  }
  // A section that is spelt out in full, as a trace's is, needs no base.
  constexpr auto needed = name_list("system.clock", "system.pe.grid", "system.pe.memory",
                                    "system.pe.memory_bandwidth", "system.noc.link_bandwidth");
  const bool spelt_out = std::ranges::all_of(needed, [&](std::string_view key) { return keys.has(key); });
  if (!keys.has("system.base") && !spelt_out) keys.set("system.base", "generic");
  Keys resolved = system_catalog().resolve(keys);

  const auto is = [&](const char* key, std::string_view value) {
    return given.has(key) && same_name(given.find(key)->text, value);
  };
  const bool has_layers =
      std::ranges::none_of(name_list("matmul", "stencil", "collective", "traffic"),
                           [&](std::string_view kind) { return is("workload.kind", kind); });
  // So it is with the software of a scenario that has been resolved before.
  if (const Entry* name = keys.find("software.name");
      name != nullptr && name->origin == "default" && !keys.has("software.base"))
    keys.set("software.base", "bare");
  if (const Entry* own = resolved.find("system.software.handwritten");
      own != nullptr && !keys.has("software.base") &&
      (is("mapping.strategy", "mesh") || is("workload.encoding", "direct") || is("workload.among", "pes"))) {
    Entry base = *own;
    base.key = "software.base";
    keys.set(std::move(base));
  }
  resolve_software(resolved, keys.section("software"),
                   is("workload.kind", "train") || is("workload.mode", "train"),
                   has_layers ? "typical" : "ideal");
  return resolved;
}

Scenario read_scenario(const Keys& given) {
  check_names(given);
  Keys keys;
  for (const Entry& entry : given) {
    if (!entry.unset || entry.key != "model") keys.append(entry);
  }
  Scenario scenario{.given = given, .names_software = !keys.section("software").empty()};
  for (const char* section : {"chips", "workload", "mapping", "engine"})
    scenario.keys.apply(keys.section(section));

  read_mapping_file(scenario);
  // The strategy may bring its own software, also when a mapping's file names it.
  Keys with_strategy = given;
  if (const Entry* strategy = scenario.keys.find("mapping.strategy")) with_strategy.set(*strategy);
  const Keys others = std::exchange(scenario.keys, resolve_machine(with_strategy));
  scenario.keys.apply(others);
  respell_scenario(scenario.keys);
  const Entry* chips = keys.find("chips");
  const bool finds_chips = chips != nullptr && same_name(chips->text, "auto");
  if (finds_chips) scenario.keys.erase("chips");

  System& system = scenario.job.system = read_system(scenario.keys);
  scenario.job.chips = read_chips(scenario.keys, read_settings(scenario.keys, system));
  configure(scenario.keys, system);
  scenario.job.workload = read_workload(scenario.keys, keys.section("model"), system);
  respell(scenario.keys, model_schema());
  Reader engine(scenario.keys, engine_schema());
  scenario.fold = engine.flag("fold");
  scenario.effort = engine.number("effort");
  scenario.descends = engine.choice<int>("choose") == 0;

  if (finds_chips) find_chips(scenario, *chips);
  if (!keys.children("sweep").empty() || !keys.children("cases").empty())
    scenario.notes.emplace_back("this is the study's base point; dfsim sweep runs all of it");

  const Workload& workload = scenario.job.workload;
  if (const auto* call = workload.as<CollectiveCall>();
      call != nullptr && (call->among == Among::pes) != (scenario.job.chips == 1)) {
    scenario.keys.find("chips")->reject(call->among == Among::pes
                                            ? "a collective among PEs runs on one chip"
                                            : "a collective needs at least 2 chips, or workload.among=pes");
  }
  if (workload.as<NocTraffic>() != nullptr) take_chips_of_traffic(scenario);

  const Format precision = scenario.job.workload.formats.precision;
  if (const Format native = system.pe.matrix.native(precision).value_or(precision); native != precision) {
    scenario.notes.push_back(fmt::format("{} has no {}; it computes at the rate of {}", system.name,
                                         name_of(precision), name_of(native)));
  }
  return scenario;
}

const KeySpec* spec_of(std::string_view key) {
  for (const Schema* schema : all_schemas()) {
    if (!is_within(key, schema->section) || key == schema->section) continue;
    if (const KeySpec* spec = schema->find(key.substr(schema->section.size() + 1))) return spec;
  }
  return nullptr;
}

}  // namespace dfsim
