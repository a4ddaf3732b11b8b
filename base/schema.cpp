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

/// The key's siblings are tried first, then keys with its last name elsewhere, then all below its section.
std::string nearest_key(std::string_view typed, const std::string& parent,
                        const std::vector<std::string>& valid) {
  const std::size_t start = parent.empty() ? 0 : parent.size() + 1;
  if (start > typed.size()) return "";
  const std::string last = fmt::format(".{}", split(typed, '.').back());
  std::vector<std::string_view> below;
  std::vector<std::string_view> namesakes;
  for (const std::string& key : valid) {
    if (key.find('*') != std::string::npos) continue;
    if (is_within(key, parent)) below.push_back(std::string_view(key).substr(std::min(start, key.size())));
    if (key.ends_with(last)) namesakes.emplace_back(key);
  }
  if (namesakes.size() == 1) return suggestion(namesakes[0], namesakes);
  std::string hint = suggestion(typed.substr(start), below);
  return hint.empty() || parent.empty() ? hint : hint.insert(hint.find('\'') + 1, parent + ".");
}

std::string full_name(const Schema& schema, std::string_view key) {
  std::string name(schema.section);
  return name.append(name.empty() ? "" : ".").append(key);
}

std::string_view own_name(const Schema& schema, const Entry& entry) {
  const std::size_t start = schema.section.empty() ? 0 : schema.section.size() + 1;
  return std::string_view(entry.key).substr(std::min(start, entry.key.size()));
}

std::vector<std::string> valid_keys(const Schema& schema, const Entry& typed) {
  std::vector<std::string> valid;
  valid.reserve(schema.keys.size());
  for (const KeySpec& spec : schema.keys) valid.push_back(filled(full_name(schema, spec.key), typed.key));
  return valid;
}

[[noreturn]] void reject_unknown(const Entry& entry, const Schema& schema) {
  const std::vector<std::string> valid = valid_keys(schema, entry);
  Keys tree;
  for (const std::string& key : valid) tree.set(key, "");
  std::string parent = entry.key;
  while (!parent.empty() && tree.children(parent).empty()) {
    if (tree.has(parent)) entry.reject(parent + " takes a value, and has no keys below it");
    parent.resize(parent.find('.') == std::string::npos ? 0 : parent.rfind('.'));
  }
  std::vector<std::string> siblings = tree.children(parent);
  std::ranges::replace(siblings, std::string("*"), std::string("a name of your own"));
  entry.reject(fmt::format("{}. {}Keys{}: {}",
                           parent == entry.key ? "this is a section of keys" : "unknown key",
                           nearest_key(entry.key, parent, valid), parent.empty() ? "" : " of " + parent,
                           fmt::join(siblings, ", ")));
}

std::optional<bool> flag_of(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::vector<std::string> extents_of(const Entry& entry) {
  if (entry.items) return *entry.items;
  std::string text = lower_case(entry.text);
  for (const char* times : {"×", "*"}) replace_all(text, times, "x");
  const std::vector<std::string_view> parts = split(text, 'x');
  return {parts.begin(), parts.end()};
}

std::string in_digits(std::string_view text, const Type& type) {
  const double number = parse_quantity(text, Dimension::none);
  if (number != std::floor(number) || number < type.least || number > type.most)
    throw InputError("not a count");
  return std::to_string(std::llround(number));
}

void respell(Entry& entry, const Type& type) {
  if (type.kind == Kind::extents || (type.kind == Kind::counts && entry.items)) {
    std::vector<std::string> parts = extents_of(entry);
    for (std::string& part : parts) part = in_digits(part, type);
    if (type.kind == Kind::extents && !parts.empty()) {
      entry.text = fmt::format("{}", fmt::join(parts, "x"));
      entry.items.reset();
    } else {
      entry.text = fmt::format("[{}]", fmt::join(parts, ", "));
      entry.items = std::move(parts);
    }
  }
  if (entry.items) return;
  if (type.kind == Kind::count) entry.text = in_digits(entry.text, type);
  if (type.kind == Kind::number) entry.text = usual_spelling(entry.text, type.dimension);
  if (const std::optional<bool> flag = flag_of(entry.text); flag && type.kind == Kind::flag)
    entry.text = *flag ? "true" : "false";
  for (const std::string_view choice : type.choices) {
    if (same_name(choice, entry.text)) entry.text = choice;
  }
}

}  // namespace

std::string limit_text(double limit, Dimension dimension) {
  if (dimension != Dimension::none) return with_prefix(limit, base_units.at(index_of(dimension)));
  return limit == std::floor(limit) ? with_commas(static_cast<Wide>(limit)) : fmt::format("{}", limit);
}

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
  auto found = std::ranges::find(keys, key, &KeySpec::key);
  if (found == keys.end())
    found = std::ranges::find_if(keys, [&](const KeySpec& spec) { return matches(spec.key, key); });
  return found == keys.end() ? nullptr : &*found;
}

void Schema::check_name(const Entry& entry) const {
  if (find(own_name(*this, entry)) != nullptr) return;
  const auto lies_below = [&](const std::string& key) { return is_within(key, entry.key); };
  if (std::ranges::none_of(valid_keys(*this, entry), lies_below)) reject_unknown(entry, *this);
}

void respell(Keys& keys, const Schema& schema) {
  keys.update([&](Entry& entry) {
    if (entry.unset || entry.is_preset() || !is_within(entry.key, schema.section)) return;
    try {
      if (const KeySpec* spec = schema.find(own_name(schema, entry))) respell(entry, spec->type);
    } catch (const InputError&) {
      return;
    }
  });
}

Reader::Reader(const Keys& keys, const Schema& schema) : keys_(&keys), schema_(&schema) {
  for (const Entry& entry : keys) {
    if (entry.unset || !is_within(entry.key, schema.section)) continue;
    const KeySpec* spec = schema.find(own_name(schema, entry));
    if (spec == nullptr) reject_unknown(entry, schema);
    const Kind kind = spec->type.kind;
    if (entry.items && kind != Kind::counts && kind != Kind::extents && kind != Kind::list)
      entry.reject("expected one value, not a list");
  }
}

std::string Reader::full(std::string_view key) const {
  return full_name(*schema_, key);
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
    const bool has_comma = text.find(',') != std::string_view::npos;
    entry.reject(whole && !has_comma ? "expected a whole number, in digits alone" : error.what());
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
  const Entry given = entry(key);
  const std::optional<bool> value = flag_of(given.text);
  if (!value) given.reject("unknown value. " + choices_for(given.text, spec(key).type.choices));
  return *value;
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
  return entry(key).values();
}

std::vector<Count> Reader::extents(std::string_view key, std::size_t least, std::size_t most) {
  const Entry given = entry(key);
  const std::vector<std::string> parts = extents_of(given);
  if (parts.size() < least || parts.size() > most) {
    given.reject(least == 3 ? "expected three extents, such as 32x32x32" : "expected extents such as 8x8");
  }
  std::vector<Count> values;
  values.reserve(parts.size());
  for (const std::string& part : parts) values.push_back(std::llround(parse(given, part, spec(key).type)));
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

void Reader::check_the_rest() {
  for (const Entry& entry : *keys_) {
    if (entry.unset || entry.is_preset() || !is_within(entry.key, schema_->section)) continue;
    const Type& type = spec(own_name(*schema_, entry)).type;
    if (type.kind != Kind::number && type.kind != Kind::count) continue;
    if (!read_.contains(&entry)) parse(entry, entry.text, type);
    if (entry.evidence != Evidence::estimate && entry.evidence != Evidence::fitted) continue;
    const auto end = [&](const std::string& text) {
      return parse({.key = "the range of " + entry.key, .text = text, .origin = entry.origin}, text, type);
    };
    const double low = end(entry.low);
    if (low > end(entry.high) && counts_cycles(entry.low) == counts_cycles(entry.high))
      entry.reject(
          fmt::format("its range runs from {} down to {}; write [low, high]", entry.low, entry.high));
  }
}

}  // namespace dfsim
