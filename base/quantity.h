#pragma once

#include <string>
#include <string_view>

#include "base/names.h"
#include "base/units.h"

namespace dfsim {

enum class Dimension : std::uint8_t { none, bytes, time, bandwidth, flop_rate, frequency, power, energy };
/// The SI base unit of each dimension.
constexpr auto base_units = name_list("", "B", "s", "B/s", "FLOP/s", "Hz", "W", "J");

/// Reads "96 KiB" or "1.1GHz" in SI base units. With a `clock` it also reads "9 cycles" and "4 B/cycle".
/// Throws an InputError that says what was expected; the caller adds where.
double parse_quantity(std::string_view text, Dimension dimension, Hertz clock = {});

/// The unit of a quantity as it was typed: "KiB" of "96 KiB".
std::string_view unit_of(std::string_view text);

/// Whether a quantity is typed in cycles, or per cycle, and so follows the clock.
bool counts_cycles(std::string_view text);

/// A valid quantity in its usual spelling: "1024.5 GHz" of "1 024.5ghz", and "0.85" of "85%".
std::string usual_spelling(std::string_view text, Dimension dimension);

}  // namespace dfsim
