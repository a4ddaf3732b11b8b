#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "arch/read_system.h"
#include "base/errors.h"
#include "base/text.h"
#include "graph/transformer/transformer.h"
#include "mapping/strategy.h"
#include "scenarios/result_json.h"
#include "scenarios/scenario.h"
#include "tools/cli/commands.h"

namespace dfsim::cli {
namespace {

Json describe_presets(const Catalog& catalog, const std::string& section) {
  Json list = Json::array();
  for (const std::string_view name : catalog.names()) {
    const Keys keys = catalog.resolve(std::string(name));
    list.push_back({{"name", name}, {"description", keys.find(section + ".description")->text}});
  }
  return list;
}

std::string evidence_of(const Entry& entry) {
  if (entry.low.empty()) return entry.note;
  return fmt::format("{}, {} to {}{}{}", name_of(entry.evidence), entry.low, entry.high,
                     entry.note.empty() ? "" : "; ", entry.note);
}

/// The keys of a section with their sources, after what `json` derives from them.
void print_parameters(Json json, const Keys& keys, const std::string& section, bool as_json) {
  if (!as_json) fmt::print("\n");
  for (const Entry& entry : keys) {
    const std::string key = entry.key.substr(section.size() + 1);
    if (key == "name" || key == "description") continue;
    if (!as_json)
      fmt::print("{}\n", trimmed(fmt::format("{:34}{:18}{}", key, entry.text + " ", evidence_of(entry))));
    Json& parameter = json["figures"][key] = {{"value", entry.text}};
    if (!entry.low.empty()) parameter[name_of(entry.evidence)] = {entry.low, entry.high};
    if (!entry.note.empty()) parameter[entry.evidence == Evidence::source ? "source" : "note"] = entry.note;
  }
  if (as_json) fmt::print("{}", to_text(json));
}

void show_system(const Keys& keys, bool as_json) {
  const System system = read_system(keys);
  Json json{{"name", system.name},
            {"description", system.description},
            {"strategy", system.compiler.strategy},
            {"pes", system.pes()}};
  std::string text = fmt::format("{}: {}\n\n{:12}{} ({}), mapped by {}\n", system.name, system.description,
                                 system.pe.compute_unit + "s", with_commas(system.pes()),
                                 to_text(system.pe.grid), system.compiler.strategy);
  for (std::size_t index = 0; index < format_count; ++index) {
    const auto format = static_cast<Format>(index);
    if (!system.pe.matrix.rates.at(index)) continue;
    json["peak_flops_per_s"][name_of(format)] = system.peak(format).real();
    text += fmt::format("{:12}{}\n", name_of(format), to_text(system.peak(format)));
  }
  for (const TierId tier : system.memories()) {
    const Bytes capacity = tier == sram ? system.pe.memory * system.pes() : system.capacity(tier);
    json["memory"][system.tier_name(tier)] = {{"capacity_bytes", exact_number(capacity.value())},
                                              {"bandwidth_bytes_per_s", system.bandwidth(tier).real()}};
    text += fmt::format("{:11} {} at {}\n", system.tier_name(tier), to_text(capacity),
                        to_text(system.bandwidth(tier)));
  }
  if (!as_json) fmt::print("{}", text);
  print_parameters(std::move(json), keys, "system", as_json);
}

void show_software(const Keys& keys, bool as_json) {
  Reader in(keys, software_schema());
  const Json json{{"name", in.text("name")},
                  {"description", in.has("description") ? in.text("description") : ""}};
  if (!as_json) fmt::print("{}: {}\n", in.text("name"), json["description"].get<std::string>());
  print_parameters(json, keys, "software", as_json);
}

void show_model(const Keys& keys, bool as_json) {
  const Model model = read_model(keys);
  const Wide parameters = parameter_count(model);
  const Wide active = active_parameter_count(model);
  const Wide cache = kv_bytes_per_token(model, Format::bf16).value();
  if (!as_json) {
    fmt::print("{}: {}\n\n{:12}{}\n", model.name, model.description, "Parameters", with_commas(parameters));
    fmt::print("{:12}{} of width {}; {} query and {} KV heads of {}; MLP of {}\n", "Layers", model.layers,
               model.hidden, model.heads, model.kv_heads, model.head_dim, model.ffn);
    if (const Latent& latent = model.latent)
      fmt::print("{:12}{} values a token and layer, and {} for its position\n", "Latent", latent.kv_rank,
                 latent.rope_dim);
    if (const Experts& experts = model.experts) {
      fmt::print("{:12}{} of {} and {} shared, each of {}, in {}; {} parameters are active\n", "Experts",
                 experts.active, experts.count, experts.shared, experts.ffn,
                 counted(model.expert_layers(), "layer"), with_commas(active));
    }
    if (!model.encoder) fmt::print("{:12}{} B a token, at 16 bits\n", "Cache", with_commas(cache));
  }
  print_parameters({{"name", model.name},
                    {"description", model.description},
                    {"parameters", exact_number(parameters)},
                    {"active_parameters", exact_number(active)},
                    {"kv_bytes_per_token", exact_number(cache)},
                    {"layers", model.layers},
                    {"expert_layers", model.expert_layers()},
                    {"hidden", model.hidden},
                    {"heads", model.heads},
                    {"kv_heads", model.kv_heads},
                    {"head_dim", model.head_dim},
                    {"ffn", model.ffn},
                    {"vocab", model.vocab}},
                   keys, "model", as_json);
}

}  // namespace

Status list_command(bool as_json) {
  Json json{{"systems", describe_presets(system_catalog(), "system")},
            {"software", describe_presets(software_catalog(), "software")},
            {"models", describe_presets(model_catalog(), "model")}};
  for (const Strategy& strategy : strategies())
    json["strategies"].push_back({{"name", strategy.name}, {"description", strategy.description}});
  if (as_json) {
    fmt::print("{}", to_text(json));
    return done;
  }
  for (const auto& [heading, presets] : json.items()) {
    fmt::print("{}:\n", heading);
    for (const Json& preset : presets)
      fmt::print("  {:19} {}\n", preset["name"].get<std::string>(), preset["description"].get<std::string>());
  }
  return done;
}

Status show_command(const std::string& what, const std::vector<std::string>& name_and_changes, bool json) {
  std::vector<std::string> arguments = name_and_changes;
  // In quotes, no name of a file means anything to YAML.
  arguments.front() =
      what + "=" + Json(arguments.front()).dump(-1, ' ', false, Json::error_handler_t::replace);
  const Arguments sorted = sort_arguments(arguments);
  if (!sorted.files.empty())
    throw InputError(fmt::format("command line: expected KEY=VALUE, found '{}'", sorted.files.front()));
  const Keys keys = load_keys(arguments);
  for (const Entry& entry : keys) {
    if (!is_within(entry.key, what)) entry.reject(fmt::format("expected a key below '{}'", what));
  }
  if (what == "system") {
    show_system(system_catalog().resolve(keys), json);
  } else if (what == "software") {
    show_software(software_catalog().resolve(keys), json);
  } else {
    show_model(model_catalog().resolve(keys), json);
  }
  return done;
}

}  // namespace dfsim::cli
