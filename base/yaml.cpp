#include "base/yaml.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"

namespace dfsim {
namespace {

constexpr int max_depth = 16;
constexpr int max_scenario_nodes = 20000;
constexpr int max_listing_nodes = 500000;
constexpr std::size_t max_document_bytes = 1 << 20;

std::string below(const std::string& section, std::string_view name) {
  return section.empty() ? std::string(name) : fmt::format("{}.{}", section, name);
}

/// Walks a document, counting nodes as aliases expand them.
class Flattener {
 public:
  Flattener(std::string name, std::filesystem::path folder, bool with_lines, bool is_listing = false)
      : name_(std::move(name)),
        folder_(std::move(folder)),
        with_lines_(with_lines),
        is_listing_(is_listing) {}

  Keys flatten(const YAML::Node& root, const std::string& key) && {
    add(key, root, root, 0);
    return std::move(keys_);
  }

 private:
  std::string origin(const YAML::Node& node) const {
    return with_lines_ ? fmt::format("{}:{}", name_, node.Mark().line + 1) : name_;
  }

  void count(const YAML::Node& node, int depth) {
    if (depth > max_depth)
      throw InputError(fmt::format("{}: nested deeper than {} levels", origin(node), max_depth));
    const int max_nodes = is_listing_ ? max_listing_nodes : max_scenario_nodes;
    if (++nodes_ > max_nodes) {
      throw InputError(fmt::format("{}: more than {} values, with aliases expanded", name_, max_nodes));
    }
  }

  void count_all(const YAML::Node& node, int depth) {
    count(node, depth);
    for (const auto& child : node) count_all(node.IsMap() ? child.second : YAML::Node(child), depth + 1);
  }

  static std::string flow_text(const YAML::Node& node) {
    if (node.IsScalar()) return std::string(trimmed(node.Scalar()));
    YAML::Node copy = YAML::Clone(node);
    copy.SetStyle(YAML::EmitterStyle::Flow);
    return YAML::Dump(copy);
  }

  void add(const std::string& key, const YAML::Node& place, const YAML::Node& node, int depth) {
    if (node.IsMap() && (is_listing_ || !node["value"])) {
      count(node, depth);
      add_map(key, node, depth);
      return;
    }
    count_all(node, depth);
    const YAML::Node value = node.IsMap() ? node["value"] : node;
    Entry entry{.key = key,
                .text = flow_text(value),
                .unset = value.IsNull(),
                .origin = origin(place),
                .folder = folder_};
    if (value.IsSequence()) {
      entry.items.emplace();
      for (const YAML::Node& item : value) entry.items->push_back(flow_text(item));
    }
    if (node.IsMap()) add_evidence(entry, node);
    const auto [earlier, is_new] = origins_.try_emplace(key, entry.origin);
    if (!is_new) entry.reject("the key is already set at " + earlier->second);
    keys_.append(std::move(entry));
  }

  void add_map(const std::string& key, const YAML::Node& map, int depth) {
    for (const auto& member : map) {
      if (!member.first.IsScalar()) throw InputError(origin(member.first) + ": a key must be a plain name");
      const std::string& name = member.first.Scalar();
      if (name == "<<") continue;
      const std::string inner = below(key, lower_case(trimmed(name)));
      add(inner, member.first, member.second, depth + 1);
      // A study's case keeps its name as typed, and exists even without keys.
      if (key == "cases") keys_.set(inner + ".name", std::string(trimmed(name)), origin(member.first));
    }
    if (const YAML::Node merged = map["<<"]) add_merged(key, merged, depth + 1);
  }

  /// YAML's merge key: the map's own keys win over those that it takes from an anchor.
  void add_merged(const std::string& key, const YAML::Node& merged, int depth) {
    count(merged, depth);
    if (merged.IsSequence()) {
      for (const YAML::Node& item : merged) add_merged(key, item, depth + 1);
      return;
    }
    if (!merged.IsMap()) throw InputError(origin(merged) + ": '<<' takes a map or a list of maps");
    const Keys own = std::exchange(keys_, {});
    auto own_origins = std::exchange(origins_, {});
    add_map(key, merged, depth);
    keys_.merge(own);
    origins_.merge(own_origins);
  }

  static void add_evidence(Entry& entry, const YAML::Node& figure) {
    for (const auto& member : figure) {
      const std::string name = lower_case(member.first.Scalar());
      if (name == "source" || name == "note") {
        entry.note = flow_text(member.second);
        if (name == "source" && entry.evidence == Evidence::given) entry.evidence = Evidence::source;
      } else if (name == "estimate" || name == "fitted") {
        if (!member.second.IsSequence() || member.second.size() != 2)
          entry.reject(name + " takes [low, high]");
        entry.evidence = name == "fitted" ? Evidence::fitted : Evidence::estimate;
        entry.low = flow_text(member.second[0]);
        entry.high = flow_text(member.second[1]);
      } else if (name != "value") {
        entry.reject(fmt::format("a figure has no '{}'. {}", name,
                                 choices_for(name, {"value", "source", "estimate", "fitted", "note"})));
      }
    }
  }

  std::string name_;
  std::filesystem::path folder_;
  bool with_lines_;
  bool is_listing_;  ///< It has no figures, so `value` is a name like any other.
  Keys keys_;
  std::unordered_map<std::string, std::string> origins_;
  int nodes_ = 0;
};

void emit_entry(YAML::Emitter& out, const Entry& entry) {
  const bool figure = entry.evidence != Evidence::given;
  if (figure) out << YAML::Flow << YAML::BeginMap << "value";
  if (entry.items) {
    out << YAML::Flow << *entry.items;
  } else {
    out << entry.text;
  }
  if (!figure) return;
  if (!entry.low.empty()) {
    out << std::string(name_of(entry.evidence)) << YAML::Flow << std::vector{entry.low, entry.high};
  }
  if (!entry.note.empty()) out << (entry.evidence == Evidence::source ? "source" : "note") << entry.note;
  out << YAML::EndMap;
}

void emit_section(YAML::Emitter& out, const Keys& keys, const std::string& section) {
  out << YAML::BeginMap;
  for (const std::string& name : keys.children(section)) {
    const std::string key = below(section, name);
    out << name;
    if (const Entry* entry = keys.find(key)) {
      emit_entry(out, *entry);
    } else {
      emit_section(out, keys, key);
    }
  }
  out << YAML::EndMap;
}

Keys parse_document(std::string_view text, const std::string& name, const std::string& section,
                    const std::filesystem::path& folder, bool is_listing) {
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(std::string(text));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.empty()) return {};
    if (documents.size() > 1) throw InputError(name + ": expected one YAML document, found several");
    if (!documents[0].IsMap()) throw InputError(name + ":1: expected lines of 'key: value'");
    return Flattener(name, folder, true, is_listing).flatten(documents[0], section);
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}:{}: not valid YAML: {}", name, error.mark.line + 1, error.msg));
  }
}

}  // namespace

Keys parse_yaml(std::string_view text, const std::string& name, const std::string& section,
                const std::filesystem::path& folder) {
  return parse_document(text, name, section, folder, false);
}

Keys Listing::parse() const {
  Keys keys = parse_document(text, name, "", {}, true);
  if (const Entry* given = keys.find("version"); given != nullptr && given->text != std::to_string(version))
    given->reject(fmt::format("this dfsim reads version {}", version));
  keys.erase("version");
  return keys;
}

Keys read_yaml(const std::filesystem::path& file, const std::string& section) {
  return parse_yaml(read_file(file, max_document_bytes), file.string(), section, file.parent_path());
}

Keys parse_value(const std::string& key, std::string_view value, const std::string& origin,
                 const std::filesystem::path& folder) {
  try {
    return Flattener(origin, folder, false).flatten(YAML::Load(std::string(value)), lower_case(trimmed(key)));
  } catch (const YAML::Exception& error) {
    Entry{.key = key, .text = std::string(value), .origin = origin}.reject("not valid YAML: " + error.msg);
  }
}

Keys parse_assignment(std::string_view argument) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string_view::npos || trimmed(argument.substr(0, equals)).empty() ||
      trimmed(argument.substr(equals + 1)).empty()) {
    throw InputError(fmt::format("command line: expected KEY=VALUE, found '{}'", argument));
  }
  return parse_value(std::string(argument.substr(0, equals)), argument.substr(equals + 1), "command line");
}

std::string to_yaml(const Keys& keys, const std::string& section) {
  YAML::Emitter out;
  emit_section(out, keys, section);
  return std::string(out.c_str()) + "\n";
}

}  // namespace dfsim
