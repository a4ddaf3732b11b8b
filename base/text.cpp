#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <numeric>

namespace dfsim {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  // The library's search is slower than this one, and most texts hold nothing to replace.
  if (text.find(old) != std::string::npos) text = boost::replace_all_copy(text, old, replacement);
}

bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && boost::iequals(a, b, std::locale::classic());
}

std::string joined(const std::vector<std::string_view>& names) {
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string suggestion(std::string_view typed, const std::vector<std::string_view>& valid) {
  typed = typed.substr(0, 200);
  std::string_view best;
  std::size_t least = std::max<std::size_t>(std::min<std::size_t>(3, typed.size()), typed.size() / 3 + 1);
  for (const std::string_view name : valid) {
    const std::size_t distance = edit_distance(lower_case(typed), lower_case(name.substr(0, 200)));
    if (distance < least) {
      least = distance;
      best = name;
    }
  }
  // "batch_size" and "num_layers" are far from "batch" and "layers", letter by letter.
  const auto holds = [](std::string_view whole, std::string_view part) {
    return part.size() > 3 && boost::icontains(whole, part, std::locale::classic());
  };
  for (const std::string_view name : valid) {
    if (best.empty() && (holds(typed, name) || holds(name, typed))) best = name;
  }
  return best.empty() ? "" : fmt::format("Did you mean '{}'? ", best);
}

std::string choices_for(std::string_view typed, const std::vector<std::string_view>& valid) {
  return fmt::format("{}Valid choices: {}", suggestion(typed, valid), joined(valid));
}

std::string with_prefix(double value, std::string_view unit) {
  constexpr std::array<std::string_view, 14> prefixes{"f", "p", "n", "µ", "m", "",  "k",
                                                      "M", "G", "T", "P", "E", "Z", "Y"};
  constexpr int none = 5;
  // 999.5 rounds to 1,000, which belongs to the next prefix.
  const int power =
      !std::isnormal(value) ? 0 : static_cast<int>(std::floor(std::log10(std::abs(value) / 0.9995) / 3));
  const int place = std::clamp(power + none, 0, static_cast<int>(prefixes.size()) - 1);
  const std::string text =
      fmt::format("{:.3g} {}{}", value / std::pow(1e3, place - none), prefixes.at(place), unit);
  return std::string(trimmed(text));
}

std::string with_commas(Wide value) {
  std::string digits = fmt::format("{}", value);
  for (auto at = std::ssize(digits) - 3; at > (value < 0 ? 1 : 0); at -= 3)
    digits.insert(digits.begin() + at, ',');
  return digits;
}

std::string counted(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string to_text(Seconds time) {
  return time.real() < 999.5 || time.real() > 1e15 ? with_prefix(time.real(), "s")
                                                   : with_commas(std::llround(time.real())) + " s";
}

std::string to_text(Grid grid) {
  return fmt::format("{}x{}", grid.x, grid.y);
}

}  // namespace dfsim
