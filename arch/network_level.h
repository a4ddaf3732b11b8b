#pragma once

#include <string>
#include <vector>

#include "base/schema.h"

namespace dfsim {

enum class Topology : std::uint8_t { ring, full, switched, mesh, torus };
constexpr auto names(Topology /*tag*/) {
  return name_list("ring", "full", "switch", "mesh", "torus");
}

struct NetworkLevel {
  std::string name;
  Count size = 0;            ///< Members, each a group of the level below. Zero: as many as the chips need.
  std::vector<Count> shape;  ///< Of a mesh or torus. Empty: the most cubic one of so many `dimensions`.
  Count dimensions = 2;
  Count wraps_every = 1;
  Topology topology = Topology::ring;
  bool reduces = false;  ///< Its switches can sum.
  Bandwidth bandwidth;
  Seconds latency;
  double efficiency = 1;     ///< No more than its rate of packets allows.
  double two_way_share = 1;  ///< What is left of that while a link carries packets both ways.
  Joules energy;             ///< A byte and hop.
};

/// Its keys below `system`.
std::vector<KeySpec> network_level_keys();
NetworkLevel read_level(Reader& in, const std::string& name);

}  // namespace dfsim
