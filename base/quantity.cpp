#include "base/quantity.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/errors.h"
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
    const Units per{{"/s", 1}, {"/sec", 1}, {"/cycle", 1, 1}};
    const Units data = product(
        large + binary, {{"B", 1}, {"byte", 1}, {"bytes", 1}, {"bit", 0.125}, {"bits", 0.125}, {"b", 0.125}});
    return std::array<Units, 8>{
        Units{{"", 1}},
        data,
        product(small, {{"s", 1}, {"sec", 1}}) + Units{{"cycle", 1, -1}, {"cycles", 1, -1}},
        product(data, per) + product(large, {{"Bps", 1}, {"bps", 0.125}}),
        product(product(large, {{"FLOP", 1}, {"FLOPs", 1}, {"OP", 1}, {"OPs", 1}}), per) +
            product(large, {{"FLOPS", 1}, {"OPS", 1}}),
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

/// Another letter case is accepted only where it leaves one meaning. "ghz" and "KIB" do; "gb" and "GBPS" do
/// not.
const Unit* find_unit(const std::string& typed, Dimension dimension) {
  const Units& units = units_of(dimension);
  for (const Unit& unit : units) {
    if (unit.name == typed) return &unit;
  }
  const bool means_bytes = typed.ends_with('B') || typed.find("B/") != std::string::npos;
  const Unit* found = nullptr;
  for (const Unit& unit : units) {
    if (!same_name(unit.name, typed) || (means_bytes && unit.name.find('B') == std::string::npos)) continue;
    if (found == nullptr) found = &unit;
    if (found->factor != unit.factor) {
      throw InputError(
          fmt::format("the unit could be {} or {}; write the one you mean", found->name, unit.name));
    }
  }
  return found;
}

constexpr std::string_view digits = "0123456789";

/// Without the marks between thousands. A lone comma stays, since "1,024" may have a decimal comma.
std::string ungrouped(std::string_view text) {
  const std::size_t first = text.find_first_not_of(digits);
  if (first == 0 || first > 3 || std::string_view("_ ',").find(text[first]) == std::string_view::npos ||
      text[0] == '0')
    return std::string(text);
  std::string number(text.substr(0, first));
  std::string_view rest = text.substr(first);
  while (rest.starts_with(text[first]) && std::min(rest.find_first_not_of(digits, 1), rest.size()) == 4) {
    number += rest.substr(1, 3);
    rest.remove_prefix(4);
  }
  if (text[first] == ',' && number.size() == first + 3 && !rest.starts_with('.')) return std::string(text);
  return number.append(rest);
}

struct Parts {
  std::string number;
  double value = 0;
  const Unit* unit = nullptr;
};

Parts parts_of(std::string_view text, Dimension dimension) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Parts parts{.number = ungrouped(text)};
  const std::string_view expected = examples.at(index_of(dimension));
  const char* start = parts.number.data();
  const auto [rest, error] = std::from_chars(start, start + parts.number.size(), parts.value);
  if (error != std::errc{} || !std::isfinite(parts.value))
    throw InputError(fmt::format("expected {}", expected));
  std::string typed(rest, start + parts.number.size());
  parts.number.resize(rest - start);
  if (typed.starts_with(',') && typed.find_first_of(digits) == 1)
    throw InputError("a comma could mark decimals or thousands; write a decimal point, and no commas");
  std::erase(typed, ' ');
  if (dimension == Dimension::none && typed == "%") {
    parts.number = fmt::format("{}", parts.value /= 100);
    typed.clear();
  }
  parts.unit = find_unit(typed, dimension);
  if (parts.unit == nullptr)
    throw InputError(fmt::format("{}expected {}", typed.empty() ? "the unit is missing; " : "", expected));
  return parts;
}

}  // namespace

std::string_view unit_of(std::string_view text) {
  // No unit has a digit or a point.
  const std::size_t last = text.find_last_of("0123456789.");
  return trimmed(last == std::string_view::npos ? text : text.substr(last + 1));
}

bool counts_cycles(std::string_view text) {
  return lower_case(text).find("cycle") != std::string::npos;
}

std::string usual_spelling(std::string_view text, Dimension dimension) {
  const Parts parts = parts_of(text, dimension);
  return parts.unit->name.empty() ? parts.number : parts.number + " " + parts.unit->name;
}

double parse_quantity(std::string_view text, Dimension dimension, Hertz clock) {
  const auto [typed, number, unit] = parts_of(text, dimension);
  if (unit->clock_power != 0 && !clock) throw InputError("there is no clock here to count cycles by");
  double value = number * unit->factor;
  if (unit->clock_power != 0) value = unit->clock_power > 0 ? value * clock.real() : value / clock.real();
  if (!std::isfinite(value)) throw InputError("the number is too large");
  return value;
}

}  // namespace dfsim
