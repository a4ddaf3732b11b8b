#include "base/keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/errors.h"

namespace dfsim {

void Entry::reject(std::string_view problem) const {
  throw InputError(
      fmt::format("{}: {} = '{}': {}", origin, excerpt(key), unset ? "null" : excerpt(text), problem));
}

bool is_within(std::string_view key, std::string_view section) {
  if (section.empty()) return true;
  return key.starts_with(section) && (key.size() == section.size() || key[section.size()] == '.');
}

const Entry* Keys::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found == entries_.end() || found->unset ? nullptr : &*found;
}

void Keys::set(Entry entry) {
  const auto found = std::ranges::find(entries_, entry.key, &Entry::key);
  if (found == entries_.end()) {
    entries_.push_back(std::move(entry));
  } else {
    *found = std::move(entry);
  }
}

void Keys::set(std::string key, std::string text, std::string origin) {
  set({.key = std::move(key), .text = std::move(text), .origin = std::move(origin)});
}

void Keys::erase(std::string_view key) {
  std::erase_if(entries_, [&](const Entry& entry) { return is_within(entry.key, key); });
}

void Keys::merge(const Keys& changes) {
  entries_.reserve(entries_.size() + changes.entries_.size());
  for (const Entry& entry : changes) {
    if (entry.unset) erase(entry.key);
    set(entry);
  }
}

void Keys::apply(const Keys& changes) {
  merge(changes);
  std::erase_if(entries_, [](const Entry& entry) { return entry.unset; });
}

Keys Keys::section(std::string_view section) const {
  Keys result;
  std::ranges::copy_if(entries_, std::back_inserter(result.entries_),
                       [&](const Entry& entry) { return is_within(entry.key, section); });
  return result;
}

Keys Keys::moved(std::string_view section, std::string_view to) const {
  Keys result = this->section(section);
  for (Entry& entry : result.entries_) entry.key.replace(0, section.size(), to);
  return result;
}

std::vector<std::string> Keys::children(std::string_view section) const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.unset || entry.key == section || !is_within(entry.key, section)) continue;
    const std::size_t first = section.empty() ? 0 : section.size() + 1;
    std::string name = entry.key.substr(first, entry.key.find('.', first) - first);
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace dfsim
