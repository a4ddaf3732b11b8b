#include "studies/uncertain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "arch/read_system.h"
#include "arch/system_schema.h"
#include "base/errors.h"
#include "base/text.h"
#include "scenarios/scenario.h"

namespace dfsim {

namespace {

bool is_overridden(const Entry& entry, const Keys& keys) {
  const std::optional<std::string> over = system_key_over(entry.key);
  return over && keys.has(*over);
}

}  // namespace

std::optional<std::string> system_key_over(std::string_view key) {
  const std::string_view name = key.substr(key.find('.') + 1);
  if (!is_within(key, "software") || system_schema().find(name) == nullptr) return std::nullopt;
  return fmt::format("system.{}", name);
}

bool Uncertain::is_in(const Keys& keys) const {
  const Entry* own = keys.find(entry_.key);
  // Two paths may lead to one file.
  return own != nullptr && !is_overridden(*own, keys) &&
         std::filesystem::path(own->origin).lexically_normal() ==
             std::filesystem::path(entry_.origin).lexically_normal();
}

std::optional<Uncertain> Uncertain::of(const Entry& entry, Hertz clock) {
  const Type& type = spec_of(entry.key)->type;
  if (entry.low.empty() || (type.kind != Type::Kind::number && type.kind != Type::Kind::count))
    return std::nullopt;
  Uncertain parameter;
  parameter.entry_ = entry;
  parameter.whole_ = type.kind == Type::Kind::count;
  try {
    parameter.value_ = parse_quantity(entry.text, type.dimension, clock);
    parameter.low_ = parse_quantity(entry.low, type.dimension, clock);
    parameter.high_ = parse_quantity(entry.high, type.dimension, clock);
    parameter.unit_ = parse_quantity(fmt::format("1 {}", unit_of(entry.text)), type.dimension, clock);
  } catch (const InputError& error) {
    entry.reject(fmt::format("in its range, {}", error.what()));
  }
  if (parameter.low_ < type.least || parameter.high_ > type.most || parameter.low_ > parameter.high_) {
    entry.reject(
        fmt::format("[{}, {}] is not a range of values that this key can have", entry.low, entry.high));
  }
  return parameter.low_ < parameter.high_ ? std::optional(parameter) : std::nullopt;
}

double Uncertain::position() const {
  const double value = std::clamp(value_, low_, high_);
  return low_ > 0 ? std::log(value / low_) / std::log(high_ / low_) : std::sqrt(value / high_);
}

Entry Uncertain::at(double position) const {
  const double value =
      (low_ > 0 ? low_ * std::pow(high_ / low_, position) : high_ * position * position) / unit_;
  Entry moved = entry_;
  const int decimals =
      whole_ || value <= 0 ? 0 : std::clamp(3 - static_cast<int>(std::floor(std::log10(value))), 0, 12);
  moved.text = trimmed(fmt::format("{:.{}f} {}", value, decimals, unit_of(entry_.text)));
  return moved;
}

std::vector<Uncertain> uncertain_parameters(const Keys& keys) {
  const Hertz clock = read_system(keys).clock;
  std::vector<Uncertain> parameters;
  for (const Entry& entry : keys) {
    const bool is_of_machine = is_within(entry.key, "system") || is_within(entry.key, "software");
    if (entry.low.empty() || !is_of_machine || is_overridden(entry, keys)) continue;
    if (std::optional<Uncertain> parameter = Uncertain::of(entry, clock))
      parameters.push_back(std::move(*parameter));
  }
  return parameters;
}

}  // namespace dfsim
