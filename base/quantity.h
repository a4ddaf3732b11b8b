#pragma once

#include <string>
#include <string_view>

#include "base/units.h"

namespace dfsim {

enum class Dimension : std::uint8_t { none, bytes, time, bandwidth, flop_rate, frequency, power, energy };

/// Reads "96 KiB" or "1.1GHz" in SI base units. With a `clock` it also reads "9 cycles" and "4 B/cycle".
/// Throws an InputError that says what was expected; the caller adds where.
double parse_quantity(std::string_view text, Dimension dimension, Hertz clock = {});

/// The unit of a quantity as it was typed: "KiB" of "96 KiB".
std::string_view unit_of(std::string_view text);

/// A valid quantity in its usual spelling: "1024.5 GHz" of "1 024.5ghz", and "0.85" of "85%".
std::string usual_spelling(std::string_view text, Dimension dimension);

}  // namespace dfsim
