#include "arch/network.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"

namespace dfsim {
namespace {

using Shape = NetworkAxis::Shape;

Grid squarest(Count size) {
  Count rows = 1;
  for (Count candidate = 1; candidate * candidate <= size; ++candidate) {
    if (size % candidate == 0) rows = candidate;
  }
  return {size / rows, rows};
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
    constexpr std::array shapes{Shape::ring, Shape::full, Shape::switched, Shape::line, Shape::ring};
    const Shape shape = shapes.at(index_of(level.topology));
    if (level.topology == Topology::mesh || level.topology == Topology::torus) {
      const Grid grid = level.shape.value_or(squarest(size));
      axes_.push_back({&level, level.name + " x", shape, stride, grid.x});
      axes_.push_back({&level, level.name + " y", shape, stride * grid.x, grid.y});
    } else {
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
