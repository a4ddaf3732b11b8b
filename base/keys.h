#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"

namespace dfsim {

/// Where a parameter's value is from. `estimate` and `fitted` carry the range that the true value lies in.
enum class Evidence : std::uint8_t { given, source, estimate, fitted };
constexpr auto names(Evidence /*tag*/) {
  return name_list("given", "source", "estimate", "fitted");
}

/// One dotted key with its value as typed, and where it was typed.
struct Entry {
  std::string key;
  std::string text;                               ///< A scalar, or a list in YAML's flow style.
  std::optional<std::vector<std::string>> items;  ///< The members of a list.
  bool unset = false;                             ///< `null`: takes away what a base gave.
  std::string origin;                             ///< "file.yaml:12" or "command line".
  std::filesystem::path folder;                   ///< What a path in `text` is relative to.
  Evidence evidence = Evidence::given;
  std::string note;  ///< The source, or the reason for an estimate. In a listing, a key with its capitals.
  std::string low;
  std::string high;
  /// The contents of the file that `text` names, if it is built into the binary.
  std::string_view shipped_file;

  bool is_preset() const { return origin.starts_with("preset "); }
  /// The members of a list. A single value is a list of one.
  std::vector<std::string> values() const { return items.value_or(std::vector{text}); }
  /// Throws an InputError that gives the origin, the key and the value found before `problem`.
  [[noreturn]] void reject(std::string_view problem) const;
};

/// An ordered set of dotted keys: the one form of YAML files, KEY=VALUE arguments and table rows.
class Keys {
 public:
  const Entry* find(std::string_view key) const;
  bool has(std::string_view key) const { return find(key) != nullptr; }
  /// Replaces the key in place, or appends it.
  void set(Entry entry);
  void set(std::string key, std::string text, std::string origin = "default");
  /// Appends a key that is known to be new, without a search.
  void append(Entry entry) { entries_.push_back(std::move(entry)); }
  /// Removes the key and all keys below it.
  void erase(std::string_view key);
  /// Sets each of `changes`.
  void merge(const Keys& changes);
  /// Like merge, but a `null` removes its key.
  void apply(const Keys& changes);

  /// The keys below `section`, under their full names.
  Keys section(std::string_view section) const;
  /// The same, moved below `to`.
  Keys moved(std::string_view section, std::string_view to) const;
  /// Lets `change` alter anything of each entry but its key.
  template <class Change>
  void update(const Change& change) {
    for (Entry& entry : entries_) change(entry);
  }
  /// The names one level below `section`, in order of first appearance.
  std::vector<std::string> children(std::string_view section) const;

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// Whether `key` is `section` or lies below it.
bool is_within(std::string_view key, std::string_view section);

}  // namespace dfsim
