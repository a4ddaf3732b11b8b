#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/keys.h"
#include "base/limits.h"

namespace dfsim {

/// Flattens a YAML document into dotted keys below `section`. `name` is what errors call the document.
Keys parse_yaml(std::string_view text, const std::string& name, const std::string& section = "",
                const std::filesystem::path& folder = {});
Keys read_yaml(const std::filesystem::path& file, const std::string& section = "");

/// A file that lists every operator of a graph, and so may be far longer than a scenario. It has a `version`.
struct Listing {
  std::string name;
  std::string text;

  static constexpr std::size_t max_bytes = limits::listing_bytes;
  static constexpr int version = 1;
  /// Without the version, which is checked if it is given.
  Keys parse() const;
};

/// Reads one value as YAML, as on the command line or in a table's cell.
Keys parse_value(const std::string& key, std::string_view value, const std::string& origin,
                 const std::filesystem::path& folder = {});
/// Reads KEY=VALUE.
Keys parse_assignment(std::string_view argument);

/// Nested YAML that parse_yaml reads back, with `section` left off the keys.
std::string to_yaml(const Keys& keys, const std::string& section = "");

}  // namespace dfsim
