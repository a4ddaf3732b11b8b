#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "arch/read_system.h"
#include "base/errors.h"
#include "base/text.h"
#include "graph/transformer/model.h"
#include "scenarios/result_json.h"
#include "scenarios/scenario.h"
#include "studies/search/search_plan.h"
#include "tools/cli/commands.h"

namespace dfsim::cli {
namespace {

using Kind = Type::Kind;

constexpr auto quantities =
    name_list("number", "size", "time", "bandwidth", "FLOP rate", "frequency", "power", "energy");

std::vector<const Schema*> documented_schemas() {
  std::vector<const Schema*> schemas = all_schemas();
  schemas.insert(schemas.begin(), &top_schema());
  schemas.push_back(&search_schema());
  return schemas;
}

std::string values_of(const Type& type) {
  const std::string range = fmt::format("{} to {}", limit_text(type.least), limit_text(type.most));
  switch (type.kind) {
    case Kind::choice:
    case Kind::flag:
      return joined(type.choices);
    case Kind::count:
      return "whole, " + range;
    case Kind::counts:
      return "list of whole numbers";
    case Kind::extents:
      return "extents, as 8x8";
    case Kind::list:
      return "list";
    case Kind::number:
      return type.dimension == Dimension::none ? range : std::string(quantities.at(index_of(type.dimension)));
    case Kind::text:
      break;
  }
  return "text";
}

Json reference_to(std::string_view definition) {
  return {{"$ref", fmt::format("#/definitions/{}", definition)}};
}

Json any_of(Json choices) {
  return {{"anyOf", std::move(choices)}};
}

Json names_or_text(const std::vector<std::string_view>& names) {
  return any_of({{{"enum", names}}, {{"type", "string"}}});
}

Json value_schema(const Type& type) {
  switch (type.kind) {
    case Kind::choice:
      return {{"enum", type.choices}};
    case Kind::flag:
      return {{"type", "boolean"}};
    case Kind::counts:
      return {{"type", "array"}, {"items", {{"type", "integer"}, {"minimum", 0}}}};
    case Kind::extents:
    case Kind::list:
      return {{"type", {"string", "array"}}};
    case Kind::text:
      return {{"type", {"string", "number"}}};
    case Kind::count:
    case Kind::number:
      break;
  }
  if (type.dimension != Dimension::none) return reference_to("quantity");
  return {{"type", type.kind == Kind::count ? "integer" : "number"},
          {"minimum", type.least},
          {"maximum", type.most}};
}

/// Dotted names pass unchecked: spelling out every way to cut each key would multiply the schema.
Json empty_section() {
  return {{"type", {"object", "null"}},
          {"patternProperties", {{"\\.|^<<$|^x-", true}}},
          {"additionalProperties", false}};
}

Json& schema_at(Json& section, std::string_view key) {
  Json* node = &section;
  for (const std::string_view name : split(key, '.')) {
    if (!node->is_object()) *node = empty_section();
    node = name == "*" ? &(*node)["additionalProperties"] : &(*node)["properties"][name];
  }
  return *node;
}

void add_keys(Json& section, const Schema& schema) {
  for (const KeySpec& spec : schema.keys) {
    Json& key = schema_at(section, spec.key) = any_of({value_schema(spec.type), reference_to("parameter")});
    key["description"] = fmt::format("{} ({}{}{})", spec.help, values_of(spec.type),
                                     spec.fallback.empty() ? "" : "; by default ", spec.fallback);
  }
}

Json json_schema() {
  Json root{{"$schema", "http://json-schema.org/draft-07/schema#"},
            {"title", "A dfsim scenario"},
            {"$comment", "Printed by `dfsim keys --json-schema`."}};
  root.update(empty_section());
  Json definitions{{"quantity", {{"type", "string"}, {"pattern", "^[0-9.].*[A-Za-z]$"}}},
                   {"parameter", {{"type", {"object", "null"}}, {"required", {"value"}}}}};
  for (const char* part : {"value", "source", "estimate", "fitted", "note"})
    definitions["parameter"]["properties"][part] = true;
  definitions["parameter"]["additionalProperties"] = false;
  for (const Schema* schema : documented_schemas()) {
    add_keys(schema->section.empty() ? root : definitions[schema->section], *schema);
    if (!schema->section.empty()) root["properties"][schema->section] = reference_to(schema->section);
  }

  // What the tables of keys do not say.
  root["properties"]["chips"]["anyOf"].push_back({{"const", "auto"}});
  for (const auto& [section, catalog] : {std::pair("system", &system_catalog()),
                                         {"model", &model_catalog()},
                                         {"software", &software_catalog()}}) {
    root["properties"][section] = any_of({names_or_text(catalog->names()), reference_to(section)});
    schema_at(definitions[section], "base")["anyOf"][0] = names_or_text(catalog->names());
  }
  std::vector<std::string_view> names;
  for (const Strategy& strategy : strategies()) names.push_back(strategy.name);
  schema_at(definitions["mapping"], "strategy")["anyOf"][0] = names_or_text(names);
  schema_at(definitions["workload"], "speculative.draft")["anyOf"].push_back(reference_to("model"));
  for (const char* key : {"limits.*", "over.*"}) schema_at(definitions["search"], key).erase("anyOf");
  root["properties"]["sweep"] = {{"description", "Scenario keys, each with a list or a range of values"}};
  root["properties"]["cases"] = {{"description", "Named sets of scenario keys, each of which is swept"}};
  root["properties"]["pareto"] = {{"description", "The result keys whose best trade-offs a sweep marks"}};
  root["definitions"] = std::move(definitions);
  return root;
}

}  // namespace

Status keys_command(const std::string& word) {
  std::string page;
  for (const Schema* schema : documented_schemas()) {
    std::string rows;
    for (const KeySpec& spec : schema->keys) {
      const std::string row =
          fmt::format("| `{}` | {} | {} | {} |\n", spec.key, values_of(spec.type), spec.fallback, spec.help);
      if (lower_case(fmt::format("{}.{} {}", schema->section, spec.key, row)).find(lower_case(word)) !=
          std::string::npos)
        rows += row;
    }
    if (rows.empty()) continue;
    page += fmt::format("\n## {}\n\n| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |\n{}",
                        schema->section.empty() ? "Top level" : schema->section, rows);
  }
  if (page.empty()) throw InputError(fmt::format("no key mentions '{}'", word));
  if (word.empty()) {
    fmt::print(
        "# Key reference\n\n`dfsim keys` prints this page from the schema. [Scenarios](scenarios.md) "
        "explains how keys "
        "are written,\nand how an editor checks them with the [JSON Schema](scenario.schema.json). "
        "[Studies](studies.md) explains `sweep`,\n`cases` and `pareto`.\n");
  }
  fmt::print("{}", page);
  return done;
}

Status json_schema_command() {
  // One key a line keeps the file short, and its changes easy to read.
  std::string text;
  const auto write = [&](const auto& self, const Json& node, std::size_t depth) -> void {
    if (!node.is_object() || node.contains("description") || node.empty()) {
      text += node.dump();
      return;
    }
    const char* mark = "{\n";
    for (const auto& [name, member] : node.items()) {
      text += fmt::format("{}{:{}}{}: ", std::exchange(mark, ",\n"), "", depth + 1, Json(name).dump());
      self(self, member, depth + 1);
    }
    text += "}";
  };
  write(write, json_schema(), 0);
  fmt::print("{}\n", text);
  return done;
}

}  // namespace dfsim::cli
