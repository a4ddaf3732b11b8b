#include "studies/validation/choose_parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "scenarios/scenario.h"

namespace dfsim {
namespace {

/// KEY or KEY@PRESET. A key without a section is the system's.
struct ParameterName {
  explicit ParameterName(const std::string& word) : key(word.substr(0, word.find('@'))) {
    if (key.size() < word.size()) holder = word.substr(key.size() + 1);
    if (!is_within(key, "system") && !is_within(key, "software")) key.insert(0, "system.");
  }
  /// A system's key also stands for the software's cost that it would override.
  bool has_key_of(const Entry& entry) const { return entry.key == key || system_key_over(entry.key) == key; }
  bool matches(const Entry& entry) const {
    return has_key_of(entry) && (!holder || same_name(*holder, holder_of(entry)));
  }

  std::string key;
  std::optional<std::string> holder;
};

[[noreturn]] void reject_parameter(const std::string& word, const ParameterName& name,
                                   const std::vector<Uncertain>& all) {
  std::set<std::string> holders;
  std::set<std::string_view> keys;
  for (const Uncertain& parameter : all) {
    keys.insert(parameter.entry().key);
    if (name.has_key_of(parameter.entry())) holders.insert(holder_of(parameter.entry()));
  }
  if (!holders.empty())
    throw InputError(
        fmt::format("--fit {}: these rows have it only from {}", word, fmt::join(holders, ", ")));
  throw InputError(fmt::format("--fit {}: not an uncertain parameter of this system or its software. {}",
                               word, choices_for(name.key, {keys.begin(), keys.end()})));
}

}  // namespace

std::string holder_of(const Entry& entry) {
  const std::string place = entry.origin.substr(0, entry.origin.rfind(':'));
  return entry.is_preset() ? place.substr(place.find(' ') + 1) : std::filesystem::path(place).stem().string();
}

std::vector<Uncertain> parameters_in_reach(const Keys& system, const std::vector<Keys>& machines) {
  std::vector<Uncertain> all = uncertain_parameters(system);
  for (const Keys& machine : machines) {
    for (const Uncertain& parameter : uncertain_parameters(machine)) {
      const Entry& entry = parameter.entry();
      const auto is_same = [&](const Uncertain& other) {
        return other.entry().key == entry.key && other.is_in(machine);
      };
      if ((entry.evidence == Evidence::fitted || is_within(entry.key, "software")) &&
          std::ranges::none_of(all, is_same))
        all.push_back(parameter);
    }
  }
  return all;
}

std::vector<Uncertain> choose_parameters(const std::vector<Uncertain>& all,
                                         const std::vector<std::string>& words) {
  std::vector<ParameterName> named;
  std::vector<ParameterName> held;
  for (const std::string& word : words) {
    if (word == "fitted" || word == "none") continue;
    const bool holds = word.starts_with('^');
    const ParameterName& name = (holds ? held : named).emplace_back(word.substr(holds ? 1 : 0));
    // What is held need not reach these rows.
    const bool is_known =
        holds ? spec_of(name.key) != nullptr
              : std::ranges::any_of(all, [&](const Uncertain& one) { return name.matches(one.entry()); });
    if (!is_known) reject_parameter(word, name, all);
  }
  const bool by_default = held.size() == words.size();
  const bool takes_fitted = by_default || std::ranges::count(words, "fitted") > 0;
  const auto is_among = [](const std::vector<ParameterName>& names, const Uncertain& parameter) {
    return std::ranges::any_of(names,
                               [&](const ParameterName& name) { return name.matches(parameter.entry()); });
  };
  std::vector<Uncertain> chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), [&](const Uncertain& parameter) {
    const Entry& entry = parameter.entry();
    return is_among(named, parameter) || (takes_fitted && entry.evidence == Evidence::fitted) ||
           (by_default && !entry.is_preset());
  });
  if (by_default && chosen.empty()) chosen = all;
  std::erase_if(chosen, [&](const Uncertain& parameter) { return is_among(held, parameter); });
  return chosen;
}

}  // namespace dfsim
