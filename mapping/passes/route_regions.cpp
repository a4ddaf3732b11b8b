#include "mapping/passes/route_regions.h"

#include <algorithm>
#include <array>

namespace dfsim {
namespace {

/// The bytes on each link that runs one way along one axis. Side by side, links are taken in groups.
class LinkLoads {
 public:
  LinkLoads(Count length, Count breadth)
      : length_(length),
        breadth_(breadth),
        group_(ceil_div(breadth, 64)),
        loads_(length * ceil_div(breadth, group_)) {}

  template <class Visit>
  void along(Count from, Count to, Count centre, Count lanes, const Visit& visit) {
    lanes = std::min(lanes, breadth_);
    const Count first = std::clamp<Count>(centre - lanes / 2, 0, breadth_ - lanes);
    for (Count group = first / group_; group <= (first + lanes - 1) / group_; ++group) {
      for (Count at = std::min(from, to); at < std::max(from, to); ++at)
        visit(loads_[group * length_ + at], lanes);
    }
  }

 private:
  Count length_;
  Count breadth_;
  Count group_;
  std::vector<float> loads_;
};

Grid centre(const Region& region) {
  return {region.x + region.width / 2, region.y + region.height / 2};
}

Count lanes_of(const RegionFlow& flow) {
  return std::min(std::max(flow.from.width, flow.from.height), std::max(flow.to.width, flow.to.height));
}

}  // namespace

std::vector<RegionRoute> route_regions(const std::vector<RegionFlow>& flows, const System& system) {
  const Grid grid = system.pe.grid;
  const Bandwidth link = system.noc.link_bandwidth;
  std::array<LinkLoads, 4> loads{{{grid.x, grid.y}, {grid.x, grid.y}, {grid.y, grid.x}, {grid.y, grid.x}}};
  const auto walk = [&](const RegionFlow& flow, const auto& visit) {
    const Grid from = centre(flow.from);
    const Grid to = centre(flow.to);
    loads.at(from.x < to.x ? 0 : 1).along(from.x, to.x, from.y, lanes_of(flow), visit);
    loads.at(from.y < to.y ? 2 : 3).along(from.y, to.y, to.x, lanes_of(flow), visit);
  };
  for (const RegionFlow& flow : flows) {
    walk(flow,
         [&](float& load, Count lanes) { load += static_cast<float>(flow.bytes.real() / real(lanes)); });
  }

  std::vector<RegionRoute> routes;
  for (const RegionFlow& flow : flows) {
    if (system.noc.topology == NocTopology::crossbar) {
      const Bandwidth ports = link * std::min(flow.from.pes(), flow.to.pes());
      routes.push_back({ports, ports, 1});
      continue;
    }
    const double own = flow.bytes.real() / real(lanes_of(flow));
    double crowded = own;
    walk(flow, [&](float load, Count /*lanes*/) { crowded = std::max<double>(crowded, load); });
    const Bandwidth alone = link * lanes_of(flow);
    const Count hops =
        std::abs(centre(flow.from).x - centre(flow.to).x) + std::abs(centre(flow.from).y - centre(flow.to).y);
    routes.push_back({own > 0 ? alone * (own / crowded) : alone, alone, hops});
  }
  return routes;
}

}  // namespace dfsim
