#include "base/yaml.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/encoding.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "base/yaml_tree.h"

namespace dfsim {
namespace {

using Node = YamlTree::Node;

/// A listing has no parameters, so `value` is a name like any other there. A single value has no lines.
enum class Source : std::uint8_t { scenario, listing, value };

std::string below(const std::string& section, std::string_view name) {
  return section.empty() ? std::string(name) : fmt::format("{}.{}", section, name);
}

template <class Visit>
void for_each_pair(const Node& map, const Visit& visit) {
  for (std::size_t index = 0; index + 1 < map.members.size(); index += 2)
    visit(*map.members[index], *map.members[index + 1]);
}

void emit_flow(YAML::Emitter& out, const Node& node) {
  if (node.kind == Node::Kind::map || node.kind == Node::Kind::list) {
    const bool is_map = node.kind == Node::Kind::map;
    out << YAML::Flow << (is_map ? YAML::BeginMap : YAML::BeginSeq);
    for (const Node* member : node.members) emit_flow(out, *member);
    out << (is_map ? YAML::EndMap : YAML::EndSeq);
  } else if (node.kind == Node::Kind::scalar) {
    out << node.text;
  } else {
    out << YAML::Null;
  }
}

std::string flow_text(const Node& node) {
  if (node.kind == Node::Kind::scalar) return node.text;
  YAML::Emitter out;
  emit_flow(out, node);
  return out.c_str();
}

/// Turns a document into dotted keys.
class Flattener {
 public:
  Flattener(std::string name, std::filesystem::path folder, Source source)
      : name_(std::move(name)), folder_(std::move(folder)), source_(source) {}

  Keys flatten(const Node& root, const std::string& key) && {
    add(key, root, root, 0);
    return std::move(keys_);
  }

 private:
  std::string origin(const Node& node) const {
    return source_ == Source::value ? name_ : fmt::format("{}:{}", name_, node.line);
  }
  [[noreturn]] void reject(const Node& node, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", origin(node), problem));
  }

  /// Aliases may nest deeper than the text does.
  void check_depth(const Node& node, int depth) const {
    if (depth > limits::nesting)
      reject(node,
             fmt::format("past the limit of {} levels of nesting, with aliases expanded", limits::nesting));
  }

  void check_name(const Node& name) const {
    if (name.kind != Node::Kind::scalar) reject(name, "a key must be a plain name");
  }

  /// `{batch:256}` and `{batch: 1,024}` are valid YAML, with the keys "batch:256" and "024".
  [[noreturn]] void reject_missing(const Node& place, const std::string& key) const {
    const char* remedy = "give one, or remove the key; `null` takes away what a base gave";
    if (place.text.find_first_of(":=") != std::string::npos) remedy = "write a colon and a space after a key";
    if (place.text.find_first_of("0123456789") == 0)
      remedy = "a comma ends a value here, so write numbers without";
    reject(place, fmt::format("'{}' has no value; {}", excerpt(key), remedy));
  }

  /// Checks a value that is not flattened further.
  void check_whole(const std::string& key, const Node& place, const Node& node, int depth) const {
    check_depth(node, depth);
    if (node.kind == Node::Kind::missing) reject_missing(place, key);
    if (node.kind == Node::Kind::map) {
      for_each_pair(node, [&](const Node& name, const Node& value) {
        check_name(name);
        check_whole(name.text, name, value, depth + 1);
      });
      return;
    }
    for (const Node* item : node.members) {
      if (item->kind == Node::Kind::missing)
        reject(place, fmt::format("the list of '{}' has a gap", excerpt(key)));
      check_whole(key, *item, *item, depth + 1);
    }
  }

  const Node* value_of_parameter(const Node& node) const {
    const Node* found = nullptr;
    if (node.kind != Node::Kind::map || source_ == Source::listing) return found;
    for_each_pair(node, [&](const Node& name, const Node& value) {
      if (same_name(name.text, "value")) found = &value;
    });
    return found;
  }

  void add(const std::string& key, const Node& place, const Node& node, int depth) {
    if (key.size() > limits::key_bytes)
      reject(place, fmt::format("the key '{}' is past the limit of {} B", excerpt(key), limits::key_bytes));
    const Node* parameter = value_of_parameter(node);
    if (node.kind == Node::Kind::map && parameter == nullptr) return add_map(key, node, depth);
    check_whole(key, place, node, depth);
    const Node& value = parameter != nullptr ? *parameter : node;
    Entry entry{.key = key,
                .text = flow_text(value),
                .unset = value.kind == Node::Kind::null,
                .origin = origin(place),
                .folder = folder_};
    if (value.kind == Node::Kind::list) {
      entry.items.emplace();
      for (const Node* item : value.members) entry.items->push_back(flow_text(*item));
    }
    if (parameter != nullptr) add_evidence(entry, node);
    if (source_ == Source::listing && typed_key_ != key) entry.note = typed_key_;
    append(std::move(entry));
  }

  void append(Entry entry) {
    const auto [earlier, is_new] = origins_.try_emplace(entry.key, entry.origin);
    if (!is_new) entry.reject("the key is already set at " + earlier->second);
    if (source_ != Source::listing && ++key_count_ > limits::scenario_keys)
      entry.reject(fmt::format("past the limit of {} keys", with_commas(limits::scenario_keys)));
    keys_.append(std::move(entry));
  }

  void add_map(const std::string& key, const Node& map, int depth) {
    check_depth(map, depth);
    for_each_pair(map, [&](const Node& name, const Node& value) {
      check_name(name);
      // As in Docker Compose, such a key only holds anchors.
      if (name.text == "<<" || (depth == 0 && source_ != Source::value && name.text.starts_with("x-")))
        return;
      const std::string inner = below(key, lower_case(name.text));
      const std::string outer = std::exchange(typed_key_, below(typed_key_, name.text));
      if (key != "cases" || value.kind != Node::Kind::missing) add(inner, name, value, depth + 1);
      typed_key_ = outer;
      // A study's case keeps its name as typed, and exists even without keys.
      if (key == "cases") add_case({.key = inner + ".name", .text = name.text, .origin = origin(name)});
    });
    for_each_pair(map, [&](const Node& name, const Node& value) {
      if (name.text == "<<") add_merged(key, value, depth + 1);
    });
  }

  void add_case(Entry name) {
    if (!cases_.insert(name.key).second) name.reject("two cases have this name");
    if (!origins_.contains(name.key)) return append(std::move(name));
    keys_.set(std::move(name));
  }

  /// YAML's merge key: the map's own keys win over those that it takes from an anchor.
  void add_merged(const std::string& key, const Node& merged, int depth) {
    if (merged.kind == Node::Kind::list) {
      check_depth(merged, depth);
      for (const Node* item : merged.members) add_merged(key, *item, depth + 1);
      return;
    }
    if (merged.kind != Node::Kind::map) reject(merged, "'<<' takes a map or a list of maps");
    Keys own = std::exchange(keys_, {});
    auto own_origins = std::exchange(origins_, {});
    add_map(key, merged, depth);
    const Keys taken = std::exchange(keys_, std::move(own));
    origins_ = std::move(own_origins);
    for (const Entry& entry : taken) {
      if (!is_set_above(entry.key) && origins_.try_emplace(entry.key, entry.origin).second)
        keys_.append(entry);
    }
  }

  /// Whether a section that holds the key has a value of its own, such as `null`.
  bool is_set_above(const std::string& key) const {
    for (auto dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
      if (const std::string section = key.substr(0, dot); origins_.contains(section) && !keys_.has(section))
        return true;
    }
    return false;
  }

  static void add_evidence(Entry& entry, const Node& parameter) {
    std::set<std::string> seen;
    for_each_pair(parameter, [&](const Node& typed, const Node& value) {
      const std::string name = lower_case(typed.text);
      if (!seen.insert(name == "fitted" ? "estimate" : name).second)
        entry.reject(fmt::format("the parameter has a second '{}'", name));
      if (name == "source" || name == "note") {
        entry.note += (entry.note.empty() ? "" : "; ") + flow_text(value);
        if (name == "source" && entry.evidence == Evidence::given) entry.evidence = Evidence::source;
      } else if (name == "estimate" || name == "fitted") {
        if (value.kind != Node::Kind::list || value.members.size() != 2)
          entry.reject(name + " takes [low, high]");
        entry.evidence = name == "fitted" ? Evidence::fitted : Evidence::estimate;
        entry.low = flow_text(*value.members[0]);
        entry.high = flow_text(*value.members[1]);
      } else if (name != "value") {
        entry.reject(fmt::format("a parameter has no '{}'. {}", excerpt(name),
                                 choices_for(name, {"value", "source", "estimate", "fitted", "note"})));
      }
    });
  }

  std::string name_;
  std::filesystem::path folder_;
  Source source_;
  std::string typed_key_;
  Keys keys_;
  std::unordered_map<std::string, std::string> origins_;
  std::set<std::string> cases_;
  std::size_t key_count_ = 0;
};

void emit_entry(YAML::Emitter& out, const Entry& entry) {
  const bool has_evidence = entry.evidence != Evidence::given;
  if (has_evidence) out << YAML::Flow << YAML::BeginMap << "value";
  if (entry.items) {
    out << YAML::Flow << *entry.items;
  } else {
    out << entry.text;
  }
  if (!has_evidence) return;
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
                    const std::filesystem::path& folder, Source source) {
  try {
    const YamlTree tree(plain_text(std::string(text), name),
                        source == Source::listing ? limits::listing_values : limits::scenario_values);
    const Node& root = tree.root();
    if (root.kind == Node::Kind::missing) return {};
    if (root.kind != Node::Kind::map) throw YamlTree::Error{root.line, "expected lines of 'key: value'"};
    return Flattener(name, folder, source).flatten(root, section);
  } catch (const YamlTree::Error& error) {
    throw InputError(fmt::format("{}:{}: {}", name, error.line, error.problem));
  }
}

}  // namespace

Keys parse_yaml(std::string_view text, const std::string& name, const std::string& section,
                const std::filesystem::path& folder) {
  return parse_document(text, name, section, folder, Source::scenario);
}

Keys Listing::parse() const {
  Keys keys = parse_document(text, name, "", {}, Source::listing);
  if (const Entry* given = keys.find("version"); given != nullptr && given->text != std::to_string(version))
    given->reject(fmt::format("this dfsim reads version {}", version));
  keys.erase("version");
  return keys;
}

Keys read_yaml(const std::filesystem::path& file, const std::string& section) {
  Keys keys = parse_yaml(read_file(file, limits::scenario_bytes), file.string(), section, file.parent_path());
  if (keys.empty()) throw InputError(file.string() + ": the file is empty, or holds no keys");
  return keys;
}

Keys parse_value(const std::string& key, std::string_view value, const std::string& origin,
                 const std::filesystem::path& folder) {
  try {
    const YamlTree tree(plain_text(std::string(value), origin), limits::scenario_values);
    return Flattener(origin, folder, Source::value).flatten(tree.root(), lower_case(trimmed(key)));
  } catch (const YamlTree::Error& error) {
    Entry{.key = key, .text = std::string(value), .origin = origin}.reject(error.problem);
  }
}

Keys parse_assignment(std::string_view argument) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string_view::npos || trimmed(argument.substr(0, equals)).empty() ||
      trimmed(argument.substr(equals + 1)).empty()) {
    throw InputError(fmt::format("command line: expected KEY=VALUE, found '{}'", excerpt(argument)));
  }
  return parse_value(std::string(argument.substr(0, equals)), argument.substr(equals + 1), "command line");
}

std::string to_yaml(const Keys& keys, const std::string& section) {
  YAML::Emitter out;
  emit_section(out, keys, section);
  return std::string(out.c_str()) + "\n";
}

}  // namespace dfsim
