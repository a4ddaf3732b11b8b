#include "arch/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"

namespace dfsim {
namespace {

using Shape = NetworkAxis::Shape;

/// The extents with that product and the least sum, longest first.
std::vector<Count> most_cubic(Count size, Count dimensions) {
  if (dimensions == 1) return {size};
  const auto sum = [](const std::vector<Count>& extents) {
    return std::reduce(extents.begin(), extents.end());
  };
  std::vector<Count> best;
  for (Count last = 1; last * last <= size; ++last) {
    if (size % last != 0) continue;
    std::vector<Count> extents = most_cubic(size / last, dimensions - 1);
    extents.push_back(last);
    if (best.empty() || sum(extents) < sum(best)) best = extents;
  }
  std::ranges::sort(best, std::greater());
  return best;
}

/// A torus is made of whole blocks where its size allows, since only those wrap round.
std::vector<Count> extents_of_level(const NetworkLevel& level, Count size) {
  if (!level.shape.empty()) return level.shape;
  const Count side = level.topology == Topology::torus ? level.wraps_every : 1;
  const Count block = side * side * (level.dimensions == 3 ? side : 1);
  if (size % block != 0) return most_cubic(size, level.dimensions);
  std::vector<Count> extents = most_cubic(size / block, level.dimensions);
  for (Count& extent : extents) extent *= side;
  return extents;
}

void add_grid_axes(std::vector<NetworkAxis>& axes, const NetworkLevel& level, Count size, Count stride) {
  const std::vector<Count> extents = extents_of_level(level, size);
  const auto is_whole = [&](Count extent) { return extent % level.wraps_every == 0; };
  const bool may_wrap =
      level.topology == Topology::torus && (extents.size() == 2 || std::ranges::all_of(extents, is_whole));
  char letter = 'x';
  for (const Count extent : extents) {
    axes.push_back({&level, fmt::format("{} {}", level.name, letter++),
                    may_wrap && is_whole(extent) ? Shape::ring : Shape::line, stride, extent});
    stride *= extent;
  }
}

}  // namespace

Count max_chips(const System& system) {
  Count chips = 1;
  for (const NetworkLevel& level : system.network)
    chips = std::min(limits::chips, chips * (level.size == 0 ? limits::chips : level.size));
  return chips;
}

Network::Network(const System& system, Count chips) {
  if (chips > max_chips(system)) {
    throw InputError(
        fmt::format("chips = {}: the network of {} joins at most {}; add a level to system.network", chips,
                    system.name, counted(max_chips(system), "chip")));
  }
  Count stride = 1;
  for (const NetworkLevel& level : system.network) {
    if (stride >= chips) break;
    const Count size = level.size == 0 ? ceil_div(chips, stride) : level.size;
    if (level.topology == Topology::mesh || level.topology == Topology::torus) {
      add_grid_axes(axes_, level, size, stride);
    } else {
      constexpr std::array shapes{Shape::ring, Shape::full, Shape::switched};
      const Shape shape = shapes.at(index_of(level.topology));
      // A port for each member takes memory. Twice those in use keeps the ports of the two directions apart.
      const Count members = shape == Shape::full ? std::min(size, 2 * ceil_div(chips, stride)) : size;
      axes_.push_back({&level, level.name, shape, stride, members});
    }
    stride *= size;
  }
  std::erase_if(axes_, [](const NetworkAxis& axis) { return axis.size == 1; });
}

void Network::cross(int axis, Count& chip, Count to, std::vector<NetworkHop>& hops) const {
  const NetworkAxis& along = axes_[axis];
  const Count goal = along.position(to);
  const Count ahead = (goal - along.position(chip) + along.size) % along.size;
  if (ahead == 0) return;
  if (along.shape == Shape::full) {
    hops.push_back({axis, chip, ahead});
  } else if (along.shape == Shape::switched) {
    hops.push_back({axis, chip, 0});
    hops.push_back({axis, to, 1, false});
  } else {
    const bool forward = along.shape == Shape::ring ? 2 * ahead <= along.size : goal > along.position(chip);
    while (along.position(chip) != goal) {
      hops.push_back({axis, chip, forward ? 0 : 1});
      const Count here = along.position(chip);
      chip += ((here + (forward ? 1 : along.size - 1)) % along.size - here) * along.stride;
    }
  }
}

std::vector<NetworkHop> Network::route(Count from, Count to) const {
  const NetworkLevel* outermost = nullptr;
  for (const NetworkAxis& axis : axes_) {
    if (axis.position(from) != axis.position(to)) outermost = axis.level;
  }
  std::vector<NetworkHop> hops;
  for (int axis = 0; axis < std::ssize(axes_); ++axis) {
    if (axes_[axis].level == outermost) cross(axis, from, to, hops);
  }
  return hops;
}

}  // namespace dfsim
