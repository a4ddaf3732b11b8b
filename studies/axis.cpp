#include "studies/axis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/yaml.h"
#include "scenarios/scenario.h"

namespace dfsim {
namespace {

constexpr auto range_parts = name_list("from", "to", "step", "times", "count", "scale");
constexpr std::string_view range_help = "a range has `from`, `to` and one of `step`, `times` and `count`";

std::string_view last_name(std::string_view key) {
  return key.substr(key.rfind('.') + 1);
}

/// model.experts.count and system.overhead.step are keys in their own right.
bool is_part_of_range(std::string_view key) {
  return std::ranges::count(range_parts, last_name(key)) > 0 && spec_of(key) == nullptr;
}

}  // namespace

std::string_view name_below(const Entry& entry, std::string_view section) {
  return std::string_view(entry.key).substr(std::min(section.size() + 1, entry.key.size()));
}

Type type_of_key(std::string_view key) {
  if (key == "chips") return types::count(limits::chips);
  const KeySpec* spec = spec_of(key);
  return spec == nullptr ? types::text() : spec->type;
}

void check_key_names(const Keys& keys) {
  Keys stray = keys;
  for (const Schema* schema : all_schemas()) {
    const Reader checks_names(keys, *schema);
    stray.erase(schema->section);
  }
  for (const char* section : {"chips", "search"}) stray.erase(section);
  // The scenario's reader knows which section the key may have been meant for.
  if (!stray.children("").empty()) read_scenario(stray);
}

Axis::Axis(std::string key, const Keys& parts, bool sampled)
    : key_(std::move(key)), entry_(*parts.begin()), type_(type_of_key(key_)) {
  const bool is_range = !entry_.key.ends_with("." + key_);
  if (!is_range) values_ = entry_.values();
  if (!is_range && values_.empty()) entry_.reject("an axis needs at least one value");
  Keys tried;
  apply(is_range ? "1" : values_.front(), tried);
  check_key_names(tried);
  if (is_range) read_range(parts, sampled);
}

double Axis::number_of(const Entry& part, Dimension dimension) const {
  // Any clock will do, since it cancels out.
  constexpr Hertz clock(1e9);
  if (dimension != Dimension::none && counts_cycles(part.text) != counts_cycles(unit_))
    part.reject("a range is all in cycles, or not at all");
  try {
    const double number = parse_quantity(part.text, dimension, clock);
    return dimension == Dimension::none ? number : number / parse_quantity("1 " + unit_, dimension, clock);
  } catch (const InputError& error) {
    part.reject(error.what());
  }
}

void Axis::read_range(const Keys& parts, bool sampled) {
  const std::string section = entry_.key.substr(0, entry_.key.rfind('.') + 1);
  const auto [from, to, step, times, count, scale] = std::apply(
      [&](auto... name) { return std::tuple(parts.find(section + std::string(name))...); }, range_parts);
  const int spacings = int{step != nullptr} + int{times != nullptr} + int{count != nullptr};
  if (type_.kind != Type::Kind::number && type_.kind != Type::Kind::count &&
      !is_within(key_, "search.limits"))
    entry_.reject(key_ + " is not one number, so it takes a list of values, not a range");
  if (from == nullptr || to == nullptr || spacings > 1 || (spacings == 0 && !sampled))
    entry_.reject(range_help);
  unit_ = unit_of(from->text);
  from_ = number_of(*from, type_.dimension);
  to_ = number_of(*to, type_.dimension);
  if (to_ < from_) to->reject("it is below `from`");
  if (scale != nullptr && (step != nullptr || times != nullptr))
    scale->reject("only `count` and random samples take a scale");
  if (scale != nullptr && !same_name(scale->text, "log") && !same_name(scale->text, "linear"))
    scale->reject("unknown value. " + choices_for(scale->text, {"linear", "log"}));
  logarithmic_ = times != nullptr || (scale != nullptr && same_name(scale->text, "log"));
  if (logarithmic_ && from_ <= 0) from->reject("a range that grows by factors starts above 0");
  if (spacings == 0) return;

  const Entry& spacing = step != nullptr ? *step : *(times != nullptr ? times : count);
  const double amount = number_of(spacing, step != nullptr ? type_.dimension : Dimension::none);
  if (amount <= (step != nullptr ? 0 : 1) || (count != nullptr && amount != std::floor(amount)))
    spacing.reject(fmt::format("expected a {} above {}", count != nullptr ? "whole number" : "value",
                               int{step == nullptr}));
  double steps = amount - 1;
  if (count == nullptr)
    steps = step != nullptr ? (to_ - from_) / amount : std::log(to_ / from_) / std::log(amount);
  if (steps >= limits::sweep_points)
    spacing.reject(
        fmt::format("that makes more than the limit of {} points", with_commas(limits::sweep_points)));
  // The margin keeps the last value from being lost to rounding.
  for (Count index = 0; real(index) <= steps + 1e-9; ++index) {
    if (count != nullptr) values_.push_back(text_of(at(real(index) / steps), 9));
    if (step != nullptr) values_.push_back(text_of(from_ + amount * real(index), 12));
    if (times != nullptr) values_.push_back(text_of(from_ * std::pow(amount, index), 12));
  }
  values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
}

double Axis::at(double share) const {
  return logarithmic_ ? from_ * std::pow(to_ / from_, share) : from_ + (to_ - from_) * share;
}

std::string Axis::text_of(double value, int digits) const {
  if (type_.kind == Type::Kind::count) return fmt::format("{:.0f}", value);
  return std::string(trimmed(fmt::format("{:.{}g} {}", value, digits, unit_)));
}

std::string Axis::sample(double share) const {
  if (!values_.empty()) return values_[static_cast<std::size_t>(share * real(values_.size()))];
  // Rounding would give the two ends half the chance of the other whole numbers.
  if (type_.kind == Type::Kind::count && !logarithmic_)
    return text_of(std::floor(from_ + (to_ - from_ + 1) * share), 0);
  return text_of(at(share), 6);
}

void Axis::apply(const std::string& value, Keys& keys) const {
  overlay(keys, parse_value(key_, value, entry_.origin, entry_.folder));
}

std::vector<Axis> read_axes(const Keys& keys, const std::string& section, bool sampled) {
  std::vector<std::pair<std::string, Keys>> groups;
  for (const Entry& entry : keys.section(section)) {
    if (entry.unset) continue;
    std::string_view key = name_below(entry, section);
    const bool is_part = is_part_of_range(key);
    if (key.empty() || (is_part && key == last_name(key)))
      entry.reject("expected scenario keys with their values, such as {model.layers: [6, 12]}");
    if (is_part) key.remove_suffix(last_name(key).size() + 1);
    auto group = std::ranges::find(groups, key, &std::pair<std::string, Keys>::first);
    if (group == groups.end()) group = groups.insert(group, {std::string(key), {}});
    // A list that was given later takes the place of a range, and the other way round.
    if (!is_part || group->second.has(fmt::format("{}.{}", section, key))) group->second = {};
    group->second.set(entry);
  }
  std::vector<Axis> axes;
  axes.reserve(groups.size());
  for (const auto& [key, parts] : groups) axes.emplace_back(key, parts, sampled);
  return axes;
}

}  // namespace dfsim
