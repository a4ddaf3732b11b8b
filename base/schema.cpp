#include "base/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
namespace {

using Kind = Type::Kind;

bool matches(std::string_view pattern, std::string_view key) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == key;
  if (key.size() <= star || key.substr(0, star) != pattern.substr(0, star) || key[star] == '.') return false;
  return matches(pattern.substr(star + 1), key.substr(std::min(key.find('.', star), key.size())));
}

/// The pattern with each `*` replaced by what the user typed in its place.
std::string filled(std::string_view pattern, std::string_view typed) {
  std::vector<std::string_view> parts = split(pattern, '.');
  const std::vector<std::string_view> typed_parts = split(typed, '.');
  for (std::size_t i = 0; i < std::min(parts.size(), typed_parts.size()); ++i) {
    if (parts[i] == "*") parts[i] = typed_parts[i];
  }
  return fmt::format("{}", fmt::join(parts, "."));
}

[[noreturn]] void reject_unknown(const Entry& entry, const Schema& schema) {
  std::vector<std::string> valid;
  Keys tree;
  for (const KeySpec& spec : schema.keys) {
    valid.push_back(filled(fmt::format("{}.{}", schema.section, spec.key), entry.key));
    tree.set(valid.back(), "");
  }
  std::string parent = entry.key;
  while (tree.children(parent).empty()) parent.resize(parent.rfind('.'));
  const std::vector<std::string> siblings = tree.children(parent);
  entry.reject(
      fmt::format("{}. {}Keys of {}: {}", parent == entry.key ? "this is a section of keys" : "unknown key",
                  suggestion(entry.key, {valid.begin(), valid.end()}), parent, fmt::join(siblings, ", ")));
}

std::string limit_text(double limit, Dimension dimension) {
  constexpr auto units = name_list("", "B", "s", "B/s", "FLOP/s", "Hz", "W", "J");
  if (dimension != Dimension::none) return with_prefix(limit, units.at(index_of(dimension)));
  return limit == std::floor(limit) ? with_commas(static_cast<Wide>(limit)) : fmt::format("{}", limit);
}

}  // namespace

Type Type::or_zero() const {
  Type type = *this;
  type.least = 0;
  return type;
}

namespace types {
Type text() {
  return {};
}
Type flag() {
  return {.kind = Kind::flag, .choices = {"false", "true"}};
}
Type count(double most) {
  return {.kind = Kind::count, .least = 1, .most = most};
}
Type counts(double most) {
  return {.kind = Kind::counts, .most = most};
}
Type extents(double most) {
  return {.kind = Kind::extents, .least = 1, .most = most};
}
Type list() {
  return {.kind = Kind::list};
}
Type number(double least, double most) {
  return {.kind = Kind::number, .least = least, .most = most};
}
Type share() {
  return number(1e-4, 1);
}
Type choice(std::vector<std::string_view> choices) {
  return {.kind = Kind::choice, .choices = std::move(choices)};
}
Type quantity(Dimension dimension) {
  constexpr std::array<std::pair<double, double>, 8> ranges{
      {{0, 1e18}, {1, 1e18}, {1e-15, 1e4}, {1, 1e24}, {1, 1e24}, {1e3, 1e12}, {1e-6, 1e9}, {1e-18, 1}}};
  const auto [least, most] = ranges.at(index_of(dimension));
  return {.kind = Kind::number, .dimension = dimension, .least = least, .most = most};
}
}  // namespace types

const KeySpec* Schema::find(std::string_view key) const {
  const auto found = std::ranges::find_if(keys, [&](const KeySpec& spec) { return matches(spec.key, key); });
  return found == keys.end() ? nullptr : &*found;
}

Reader::Reader(const Keys& keys, const Schema& schema) : keys_(&keys), schema_(&schema) {
  for (const Entry& entry : keys) {
    if (entry.unset || !is_within(entry.key, schema.section)) continue;
    const std::string_view key =
        std::string_view(entry.key).substr(std::min(full("").size(), entry.key.size()));
    const KeySpec* spec = schema.find(key);
    if (spec == nullptr) reject_unknown(entry, schema);
    const Kind kind = spec->type.kind;
    if (entry.items && kind != Kind::counts && kind != Kind::extents && kind != Kind::list)
      entry.reject("expected one value, not a list");
  }
}

std::string Reader::full(std::string_view key) const {
  std::string name(schema_->section);
  return name.append(name.empty() ? "" : ".").append(key);
}

const KeySpec& Reader::spec(std::string_view key) const {
  const KeySpec* spec = schema_->find(key);
  if (spec == nullptr) throw std::logic_error("the schema lacks " + full(key));
  return *spec;
}

Entry Reader::entry(std::string_view key) {
  if (const Entry* given = keys_->find(full(key))) {
    read_.insert(given);
    return *given;
  }
  const KeySpec& wanted = spec(key);
  if (wanted.fallback.empty()) {
    throw InputError(
        fmt::format("{} is missing. {}{}", full(key), wanted.help,
                    wanted.type.choices.empty() ? "" : ". " + choices_for("", wanted.type.choices)));
  }
  return {.key = full(key), .text = std::string(wanted.fallback), .origin = "default"};
}

double Reader::parse(const Entry& entry, std::string_view text, const Type& type) const {
  const bool whole = type.kind != Kind::number;
  double value = 0;
  try {
    value = parse_quantity(text, type.dimension, clock_);
  } catch (const InputError& error) {
    entry.reject(whole ? "expected a whole number, in digits alone" : error.what());
  }
  if (value < type.least || value > type.most || (whole && value != std::floor(value))) {
    entry.reject(fmt::format("expected {} from {} to {}", whole ? "a whole number" : "a value",
                             limit_text(type.least, type.dimension), limit_text(type.most, type.dimension)));
  }
  return value;
}

std::string Reader::text(std::string_view key) {
  return entry(key).text;
}

std::size_t Reader::choice_index(std::string_view key) {
  const Entry given = entry(key);
  const std::vector<std::string_view>& choices = spec(key).type.choices;
  const auto found = std::ranges::find_if(choices, [&](auto name) { return same_name(name, given.text); });
  if (found == choices.end()) given.reject("unknown value. " + choices_for(given.text, choices));
  return found - choices.begin();
}

bool Reader::flag(std::string_view key) {
  const std::string word = lower_case(text(key));
  if (word == "yes" || word == "on") return true;
  if (word == "no" || word == "off") return false;
  return choice_index(key) == 1;
}

double Reader::number(std::string_view key) {
  const Entry given = entry(key);
  return parse(given, given.text, spec(key).type);
}

std::pair<double, double> Reader::range(std::string_view key) {
  const Entry given = entry(key);
  const Type& type = spec(key).type;
  const double value = parse(given, given.text, type);
  if (given.low.empty()) return {value, value};
  return {std::min(value, parse(given, given.low, type)), std::max(value, parse(given, given.high, type))};
}

Count Reader::count(std::string_view key) {
  return std::llround(number(key));
}

Bytes Reader::bytes(std::string_view key) {
  return Bytes(count(key));
}

std::vector<Count> Reader::counts(std::string_view key) {
  const Entry given = entry(key);
  if (!given.items) given.reject("expected a list, such as [0, 4, 4, 4]");
  std::vector<Count> values;
  for (const std::string& item : *given.items)
    values.push_back(std::llround(parse(given, item, spec(key).type)));
  return values;
}

std::vector<std::string> Reader::list(std::string_view key) {
  const Entry given = entry(key);
  return given.items.value_or(std::vector{given.text});
}

std::vector<Count> Reader::extents(std::string_view key, std::size_t least, std::size_t most) {
  const Entry given = entry(key);
  std::string text = lower_case(given.text);
  constexpr std::string_view times = "×";
  for (auto at = text.find(times); at != std::string::npos; at = text.find(times))
    text.replace(at, times.size(), "x");
  const std::vector<std::string_view> parts =
      given.items ? std::vector<std::string_view>(given.items->begin(), given.items->end())
                  : split(text, 'x');
  if (parts.size() < least || parts.size() > most) {
    given.reject(least == 3 ? "expected three extents, such as 32x32x32" : "expected extents such as 8x8");
  }
  std::vector<Count> values;
  values.reserve(parts.size());
  for (const std::string_view part : parts)
    values.push_back(std::llround(parse(given, part, spec(key).type)));
  return values;
}

Grid Reader::grid(std::string_view key) {
  const std::vector<Count> values = extents(key, 2, 2);
  return {values[0], values[1]};
}

void Reader::reject_unread(std::string_view user) const {
  for (const Entry& entry : *keys_) {
    if (!entry.unset && is_within(entry.key, schema_->section) && !read_.contains(&entry)) {
      entry.reject(fmt::format("{} does not use this key; remove it", user));
    }
  }
}

}  // namespace dfsim
