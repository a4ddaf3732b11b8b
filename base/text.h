#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace dfsim {

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
void replace_all(std::string& text, std::string_view old, std::string_view replacement);
bool same_name(std::string_view a, std::string_view b);
std::string joined(const std::vector<std::string_view>& names);

/// "Did you mean 'x'? " for the name nearest to `typed`, or nothing if none is near.
std::string suggestion(std::string_view typed, const std::vector<std::string_view>& valid);
/// The suggestion, followed by all valid names.
std::string choices_for(std::string_view typed, const std::vector<std::string_view>& valid);

/// Three digits and an SI prefix: "274 µs".
std::string with_prefix(double value, std::string_view unit);
/// Every digit, in groups: "60,522,496".
std::string with_commas(Wide value);
/// "1 chip", "2 chips".
std::string counted(Count count, std::string_view noun);

inline std::string to_text(Bytes bytes) {
  return with_prefix(bytes.real(), "B");
}
inline std::string to_text(Bandwidth rate) {
  return with_prefix(rate.real(), "B/s");
}
inline std::string to_text(FlopRate rate) {
  return with_prefix(rate.real(), "FLOP/s");
}
std::string to_text(Seconds time);
std::string to_text(Grid grid);

}  // namespace dfsim
