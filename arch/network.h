#pragma once

#include <string>
#include <vector>

#include "arch/system.h"

namespace dfsim {

/// One direction in which chips are joined: a level of the network, or one side of a mesh or torus.
struct NetworkAxis {
  enum class Shape : std::uint8_t { ring, line, full, switched };
  const NetworkLevel* level;
  std::string name;
  Shape shape;
  Count stride;  ///< The difference in chip number between neighbours.
  Count size;

  Count position(Count chip) const { return chip / stride % size; }
  /// Whether chips pass on the messages of others.
  bool relays() const { return shape == Shape::ring || shape == Shape::line; }
  /// Links that a chip has on this axis: forward and back, out and in, or one for each distance.
  Count ports() const { return shape == Shape::full ? size : 2; }
};

struct NetworkHop {
  int axis;
  Count chip;  ///< Whose port it is.
  Count port;
  bool adds_latency = true;  ///< A switch's two ports make one hop.
};

/// The chips of a scenario and the links between them. Every chip has ports of its own on every level, so a
/// route uses only the outermost level on which its ends differ.
class Network {
 public:
  /// Throws an InputError if the system's levels cannot join that many chips.
  Network(const System& system, Count chips);

  const std::vector<NetworkAxis>& axes() const { return axes_; }
  /// The shortest route, by dimension order; forward round a ring where both ways are equal.
  std::vector<NetworkHop> route(Count from, Count to) const;

 private:
  void cross(int axis, Count& chip, Count to, std::vector<NetworkHop>& hops) const;

  std::vector<NetworkAxis> axes_;
};

/// The most chips that the system's network joins.
Count max_chips(const System& system);

}  // namespace dfsim
