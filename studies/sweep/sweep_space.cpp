#include "studies/sweep/sweep_space.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/yaml.h"
#include "studies/named_files.h"
#include "studies/search/search_plan.h"

namespace dfsim {
namespace {

using Group = SweepSpace::Group;
using Kind = SweepSpace::Kind;

bool is_argument(const Entry& entry) {
  return entry.origin == "command line";
}

struct NamedKeys {
  std::string name;
  Keys keys;
};

Keys keys_below(const Keys& keys, const std::string& section) {
  Keys own;
  for (Entry entry : keys.section(section)) {
    entry.key = std::string(name_below(entry, section));
    if (!entry.key.empty() && entry.key != "name") own.set(std::move(entry));
  }
  return own;
}

/// `cases` is a map by name, or a list of maps that each have a `name`.
std::vector<NamedKeys> read_cases(const Keys& study) {
  std::vector<NamedKeys> cases;
  if (const Entry* list = study.find("cases")) {
    if (!list->items) list->reject("expected a map of names, each with the keys of its case");
    for (const std::string& item : *list->items) {
      const Keys keys = parse_value("case", item, list->origin, list->folder);
      const Entry* name = keys.find("case.name");
      if (name == nullptr) list->reject("each case of a list needs a `name`");
      if (std::ranges::count(cases, name->text, &NamedKeys::name) > 0)
        name->reject("two cases have this name");
      cases.push_back({name->text, keys_below(keys, "case")});
    }
    return cases;
  }
  // The reader of YAML leaves `cases.NAME.name` for each, since names may hold dots and capitals.
  Keys rest = study.section("cases");
  std::vector<std::string> sections;
  for (const Entry& entry : rest) {
    const std::string section = "cases." + lower_case(entry.text);
    if (entry.key != section + ".name") continue;
    sections.push_back(section);
    cases.push_back({entry.text});
  }
  // "llama-3" must not take the keys of "llama-3.1".
  for (std::size_t left = sections.size(); left > 0; --left) {
    const auto longest = std::ranges::max_element(sections, {}, &std::string::size);
    if (const Entry* plain = rest.find(*longest))
      plain->reject("expected the keys of this case, such as {system: cs2}");
    cases[longest - sections.begin()].keys = keys_below(rest, *longest);
    rest.erase(std::exchange(*longest, ""));
  }
  std::vector<std::string_view> names;
  names.reserve(cases.size());
  for (const NamedKeys& named : cases) names.emplace_back(named.name);
  for (const Entry& entry : rest) {
    if (!entry.unset)
      entry.reject("there is no such case. " + choices_for(split(entry.key, '.').at(1), names));
  }
  return cases;
}

Group read_zip(const Keys& keys, const std::string& section) {
  Group group{Kind::zip, read_axes(keys, section)};
  const Axis& first = group.axes.front();
  group.size = first.values().size();
  for (const Axis& axis : group.axes) {
    if (axis.values().size() == group.size) continue;
    axis.entry().reject(fmt::format("zipped axes need as many values each; this has {} and {} has {}",
                                    axis.values().size(), first.key(), group.size));
  }
  return group;
}

Group read_random(Keys keys) {
  static const Schema schema{
      "sweep.random",
      {{"samples", types::count(limits::sweep_points), "", "It says how many points to draw"},
       {"seed", types::count(4e9).or_zero(), "1", ""}}};
  Keys own;
  for (const char* key : {"sweep.random.samples", "sweep.random.seed"}) {
    own.merge(keys.section(key));
    keys.erase(key);
  }
  Reader in(own, schema);
  Group group{Kind::random, read_axes(keys, "sweep.random", true),
              static_cast<std::size_t>(in.count("samples")), in.count("seed")};
  if (group.axes.empty()) in.entry("samples").reject("sweep.random names no key to draw");
  return group;
}

std::vector<Group> read_groups(const Keys& keys) {
  const auto is_group = [](std::string_view name) { return name == "random" || name.starts_with("zip"); };
  Keys plain = keys.section("sweep");
  for (const std::string& name : keys.children("sweep")) {
    if (is_group(name)) plain.erase("sweep." + name);
  }
  const std::vector<Axis> grid = read_axes(plain, "sweep");
  // Groups take the order of the file.
  std::vector<Group> groups;
  std::set<std::string> seen;
  auto next = grid.begin();
  for (const Entry& entry : keys.section("sweep")) {
    if (entry.unset) continue;
    const std::string name(split(entry.key, '.').at(1));
    if (is_group(name)) {
      if (seen.insert(name).second)
        groups.push_back(name == "random" ? read_random(keys) : read_zip(keys, "sweep." + name));
    } else if (next != grid.end() && is_within(entry.key, "sweep." + next->key())) {
      groups.push_back({Kind::grid, {*next}, next->values().size()});
      ++next;
    }
  }
  return groups;
}

/// The standard fixes this generator and its seeding, though not its distributions.
double random_share(Count seed, std::size_t sample, std::size_t axis) {
  std::seed_seq seeds{static_cast<std::size_t>(seed), sample, axis};
  return real(std::mt19937_64(seeds)() >> 11) * 0x1p-53;
}

}  // namespace

SweepSpace::SweepSpace(const Keys& study) : pareto_(read_pareto(study)) {
  Keys shared = study;
  for (const char* section : {"cases", "pareto"}) shared.erase(section);
  const std::vector<NamedKeys> cases = read_cases(study);
  if (cases.empty() && study.children("sweep").empty() && !study.has("sweep"))
    throw InputError(
        "there is nothing to sweep; add `cases`, or a block such as `sweep: {model.layers: [6, 12]}`");
  if (cases.empty()) add_case("", shared);
  for (const auto& [name, own] : cases) {
    Keys changes;
    overlay(changes, own);
    Keys keys = shared;
    keys.merge(changes);
    for (const Entry& entry : changes) {
      const Entry* argument = shared.find(entry.key);
      if (argument != nullptr && is_argument(*argument) && !is_argument(entry)) keys.set(*argument);
      if (is_within(entry.key, "pareto") || is_within(entry.key, "cases"))
        entry.reject("it belongs to the whole study, not to a case");
    }
    add_case(name, std::move(keys));
    for (const Group& group : cases_.back().groups) {
      for (const Axis& axis : group.axes) {
        const Entry* fixed = own.find(axis.key());
        if (fixed == nullptr) continue;
        fixed->reject(fmt::format("the sweep would override it; give this case `sweep: {{{}: [{}]}}` instead",
                                  axis.key(), fixed->text));
      }
    }
  }
  if (!pareto_.within.empty()) check_within(*study.find("pareto.within"));
}

void SweepSpace::check_within(const Entry& within) const {
  std::set<std::string_view> columns;
  for (const Case& each : cases_) {
    if (!each.name.empty()) columns.insert("case");
    for (const Group& group : each.groups) {
      for (const Axis& axis : group.axes) columns.insert(axis.key());
    }
  }
  for (const std::string& column : pareto_.within) {
    if (!columns.contains(column))
      within.reject(fmt::format("the study does not vary '{}'. {}", column,
                                choices_for(column, {columns.begin(), columns.end()})));
  }
}

void SweepSpace::add_case(std::string name, Keys keys) {
  Case added{.name = std::move(name), .groups = read_groups(keys)};
  keys.erase("sweep");
  check_key_names(keys);
  std::set<std::string> swept;
  double size = 1;
  for (const Group& group : added.groups) {
    size *= real(group.size);
    for (const Axis& axis : group.axes) {
      if (!swept.insert(axis.key()).second) axis.entry().reject("another axis already sweeps this key");
      const Entry* given = keys.has(axis.key()) ? keys.find(axis.key()) : keys.find(axis.key() + ".base");
      if (given != nullptr && is_argument(*given) && !is_argument(axis.entry()))
        given->reject(
            fmt::format("the sweep would override it; change the axis at {} instead", axis.entry().origin));
    }
  }
  if (real(size_) + size > limits::sweep_points) {
    throw InputError(
        fmt::format("the sweep has {}{} points, and the limit is {}; draw some with sweep.random",
                    cases_.empty() && size < 1e30 ? "" : "at least ",
                    with_commas(static_cast<Wide>(std::min(real(size_) + size, 1e30))),
                    with_commas(limits::sweep_points)));
  }
  added.size = static_cast<std::size_t>(size);
  added.keys = std::move(keys);
  cases_.push_back(std::move(added));
  read_search(point(size_).keys);
  size_ += cases_.back().size;
}

void SweepSpace::read_files() const {
  for (const Case& each : cases_) {
    read_named_files(each.keys);
    for (const Group& group : each.groups) {
      for (const Axis& axis : group.axes) read_named_files(axis);
    }
  }
}

SweepSpace::Point SweepSpace::point(std::size_t index) const {
  auto within = cases_.begin();
  for (; index >= within->size; ++within) index -= within->size;
  Point point{.case_name = within->name, .keys = within->keys};
  std::size_t stride = within->size;
  for (const Group& group : within->groups) {
    stride /= group.size;
    const std::size_t place = index / stride % group.size;
    for (const Axis& axis : group.axes) {
      const std::string value = group.kind == Kind::random
                                    ? axis.sample(random_share(group.seed, place, &axis - group.axes.data()))
                                    : axis.values()[place];
      axis.apply(value, point.keys);
      point.values.emplace_back(axis.key(), value);
    }
  }
  return point;
}

}  // namespace dfsim
