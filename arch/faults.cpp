#include "arch/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
namespace {

/// `share` of the numbers below `count`, without repeats (Floyd's sampling), in ascending order.
std::vector<Count> draw(double share, Count count, Count seed, Count purpose) {
  if (share == 0) return {};
  std::vector<bool> is_drawn(count);
  std::mt19937_64 random(4 * seed + purpose);
  for (Count limit = count - std::llround(share * real(count)); limit < count; ++limit) {
    const auto number = static_cast<Count>(random() % (limit + 1));
    is_drawn[is_drawn[number] ? limit : number] = true;
  }
  std::vector<Count> drawn;
  for (Count number = 0; number < count; ++number) {
    if (is_drawn[number]) drawn.push_back(number);
  }
  return drawn;
}

/// A set fills many times faster in its own order.
template <class T>
std::set<T> set_of(std::vector<T> items) {
  std::ranges::sort(items);
  return {items.begin(), items.end()};
}

Point parse_point(const Entry& entry, std::string_view text) {
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> parts = split(lower, 'x');
  const auto coordinate = [&](std::string_view digits) {
    digits = trimmed(digits);
    if (parts.size() != 2 || digits.empty() || digits.size() > 6 ||
        digits.find_first_not_of("0123456789") != std::string::npos) {
      entry.reject(fmt::format("'{}' is not a place such as 3x4, which is column 3 and row 4", text));
    }
    return Count{std::stoll(std::string(digits))};
  };
  return {coordinate(parts.front()), coordinate(parts.back())};
}

std::vector<std::string> items_of(const Entry& entry) {
  return entry.values();
}

Point inside(const Entry& entry, Point point, Grid grid) {
  if (point.x >= grid.x || point.y >= grid.y) {
    entry.reject(fmt::format("{}x{} lies outside the grid of {}, which counts from 0", point.x, point.y,
                             to_text(grid)));
  }
  return point;
}

std::set<Point> read_pes(Reader& in, const std::string& kind, Grid grid, Count seed, Count purpose) {
  std::vector<Point> points;
  const std::string key = "faults." + kind + "_pes";
  if (in.has(key)) {
    const Entry entry = in.entry(key);
    for (const std::string& item : items_of(entry))
      points.push_back(inside(entry, parse_point(entry, item), grid));
  }
  for (const Count index : draw(in.number("faults." + kind + "_pe_share"), grid.size(), seed, purpose))
    points.push_back({index % grid.x, index / grid.x});
  return set_of(std::move(points));
}

void read_links(Reader& in, Grid routers, Faults& faults) {
  std::vector<std::pair<Point, Point>> links;
  if (in.has("faults.dead_links")) {
    const Entry entry = in.entry("faults.dead_links");
    for (const std::string& item : items_of(entry)) {
      const std::vector<std::string_view> ends = split(item, '-');
      const Point a = inside(entry, parse_point(entry, ends.front()), routers);
      const Point b = inside(entry, parse_point(entry, ends.back()), routers);
      const Count across = std::abs(a.x - b.x);
      const Count down = std::abs(a.y - b.y);
      const bool neighbours = across + down == 1 || (down == 0 && across == routers.x - 1) ||
                              (across == 0 && down == routers.y - 1);
      if (ends.size() != 2 || !neighbours)
        entry.reject(fmt::format("'{}' is not a link between neighbours, such as 3x4-4x4", item));
      links.emplace_back(std::minmax(a, b));
    }
  }
  for (const Count index : draw(in.number("faults.dead_link_share"), 2 * routers.size(), faults.seed, 2)) {
    const Point from{index / 2 % routers.x, index / 2 / routers.x};
    const Point to{from.x + index % 2, from.y + 1 - index % 2};
    if (to.x < routers.x && to.y < routers.y) links.emplace_back(from, to);
  }
  faults.dead_links = set_of(std::move(links));
}

}  // namespace

std::vector<Count> Faults::slow_chips(Count chips) const {
  if (!listed_slow_chips.empty() && *listed_slow_chips.rbegin() >= chips) {
    throw InputError(
        fmt::format("system.faults.slow_chips names chip {}, but there are only {}, counted from 0",
                    *listed_slow_chips.rbegin(), chips));
  }
  std::set<Count> slow = set_of(draw(slow_chip_share, chips, seed, 3));
  slow.insert(listed_slow_chips.begin(), listed_slow_chips.end());
  return {slow.begin(), slow.end()};
}

std::vector<std::vector<Point>> read_point_groups(Reader& in, const std::string& key) {
  std::vector<std::vector<Point>> groups;
  if (!in.has(key)) return groups;
  const Entry entry = in.entry(key);
  for (const std::string& item : items_of(entry)) {
    std::vector<Point>& group = groups.emplace_back();
    for (const std::string_view place : split(item, '+')) group.push_back(parse_point(entry, place));
  }
  return groups;
}

Faults read_faults(Reader& in, Grid pes, Grid routers) {
  Faults faults{.slow_chip_share = in.number("faults.slow_chip_share"),
                .slowdown = in.number("faults.slowdown"),
                .seed = in.count("faults.seed")};
  faults.dead_pes = read_pes(in, "dead", pes, faults.seed, 0);
  faults.slow_pes = read_pes(in, "slow", pes, faults.seed, 1);
  std::erase_if(faults.slow_pes, [&](Point point) { return faults.dead_pes.contains(point); });
  if (std::ssize(faults.dead_pes) == pes.size()) throw InputError("system.faults: every PE is dead");
  read_links(in, routers, faults);
  if (in.has("faults.slow_chips")) {
    for (const Count chip : in.counts("faults.slow_chips")) faults.listed_slow_chips.insert(chip);
  }
  return faults;
}

}  // namespace dfsim
