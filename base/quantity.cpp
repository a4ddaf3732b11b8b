#include "base/quantity.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <vector>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"

namespace dfsim {
namespace {

struct Unit {
  std::string name;
  double factor;
  int clock_power = 0;  ///< 1 for a rate given per cycle, -1 for a time given in cycles.
};
using Units = std::vector<Unit>;

Units product(const Units& prefixes, const Units& bases) {
  Units units;
  for (const Unit& prefix : prefixes) {
    for (const Unit& base : bases) {
      units.push_back({prefix.name + base.name, prefix.factor * base.factor, base.clock_power});
    }
  }
  return units;
}

Units operator+(Units a, const Units& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

const Units& units_of(Dimension dimension) {
  static const auto table = [] {
    const Units large{{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15}};
    const Units binary{{"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}};
    const Units small{{"", 1},     {"m", 1e-3}, {"u", 1e-6},  {"µ", 1e-6},
                      {"μ", 1e-6}, {"n", 1e-9}, {"p", 1e-12}, {"f", 1e-15}};
    const Units per{{"/s", 1}, {"/cycle", 1, 1}};
    const Units data = product(large + binary, {{"B", 1}, {"bit", 0.125}, {"b", 0.125}});
    return std::array<Units, 8>{
        Units{{"", 1}},
        data,
        product(small, {{"s", 1}}) + Units{{"cycle", 1, -1}, {"cycles", 1, -1}},
        product(data, per) + product(large, {{"bps", 0.125}}),
        product(product(large, {{"FLOP", 1}, {"OP", 1}}), per) + product(large, {{"FLOPS", 1}, {"OPS", 1}}),
        product(large, {{"Hz", 1}}),
        Units{{"W", 1}, {"mW", 1e-3}, {"kW", 1e3}, {"MW", 1e6}},
        product(small, {{"J", 1}})};
  }();
  return table.at(index_of(dimension));
}

constexpr auto examples = name_list(
    "a plain number, such as 0.5", "a size, such as 48 KiB or 16 GB", "a time, such as 500 ns or 9 cycles",
    "a bandwidth, such as 50 GB/s, 100 Gbit/s or 4 B/cycle", "a rate, such as 1 TFLOP/s or 8 FLOP/cycle",
    "a frequency, such as 1.1 GHz", "a power, such as 215 W", "an energy, such as 0.5 pJ");

/// Another letter case is accepted only where it leaves one meaning: "ghz" does, "gb" does not.
const Unit* find_unit(const std::string& typed, Dimension dimension) {
  const Units& units = units_of(dimension);
  for (const Unit& unit : units) {
    if (unit.name == typed) return &unit;
  }
  const Unit* found = nullptr;
  for (const Unit& unit : units) {
    if (!same_name(unit.name, typed)) continue;
    if (found != nullptr && found->factor != unit.factor) {
      throw InputError(
          fmt::format("the unit could be {} or {}; write the one you mean", found->name, unit.name));
    }
    found = &unit;
  }
  return found;
}

/// The leading number, and what follows it.
std::pair<std::optional<double>, std::string_view> leading_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || !std::isfinite(number)) return {std::nullopt, text};
  return {number, trimmed(text.substr(rest - text.data()))};
}

}  // namespace

std::string_view unit_of(std::string_view text) {
  return leading_number(text).second;
}

double parse_quantity(std::string_view text, Dimension dimension, Hertz clock) {
  const auto [number, rest] = leading_number(text);
  const std::string_view expected = examples.at(index_of(dimension));
  if (!number) throw InputError(fmt::format("expected {}", expected));
  std::string typed(rest);
  std::erase(typed, ' ');
  const Unit* unit = find_unit(typed, dimension);
  if (unit == nullptr) {
    throw InputError(fmt::format("{}expected {}", typed.empty() ? "the unit is missing; " : "", expected));
  }
  if (unit->clock_power != 0 && !clock) throw InputError("there is no clock here to count cycles by");
  const double value = *number * unit->factor;
  if (unit->clock_power == 0) return value;
  return unit->clock_power > 0 ? value * clock.real() : value / clock.real();
}

}  // namespace dfsim
