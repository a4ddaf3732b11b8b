#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

namespace dfsim {

/// An enum that users see declares `names(Enum)` beside itself, in the order of its values.
template <class... Text>
constexpr auto name_list(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

template <class Enum>
constexpr std::size_t index_of(Enum value) {
  return static_cast<std::size_t>(value);
}

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names(value)[index_of(value)];
}

template <class Enum>
std::vector<std::string_view> names_of() {
  const auto all = names(Enum{});
  return {all.begin(), all.end()};
}

}  // namespace dfsim
