#include "mapping/lowering/route_regions.h"

#include <algorithm>
#include <array>
#include <map>

namespace dfsim {
namespace {

/// The bytes on each link that runs one way along one axis. Side by side, links are taken in groups, and end
/// to end in stretches between the `stops` at which flows begin or end.
class LinkLoads {
 public:
  LinkLoads(std::vector<Count> stops, Count breadth)
      : stops_(std::move(stops)), breadth_(breadth), group_(ceil_div(breadth, 64)) {
    std::ranges::sort(stops_);
    stops_.erase(std::unique(stops_.begin(), stops_.end()), stops_.end());
    loads_.resize(stops_.size() * ceil_div(breadth, group_));
  }

  template <class Visit>
  void along(Count from, Count to, Count centre, Count links, const Visit& visit) {
    links = std::min(links, breadth_);
    const Count first = std::clamp<Count>(centre - links / 2, 0, breadth_ - links);
    const Count begin = std::ranges::lower_bound(stops_, std::min(from, to)) - stops_.begin();
    const Count end = std::ranges::lower_bound(stops_, std::max(from, to)) - stops_.begin();
    for (Count group = first / group_; group <= (first + links - 1) / group_; ++group) {
      for (Count at = begin; at < end; ++at) visit(loads_[group * std::ssize(stops_) + at], links);
    }
  }

 private:
  std::vector<Count> stops_;
  Count breadth_;
  Count group_;
  std::vector<float> loads_;
};

Grid centre(const Region& region) {
  return {region.x + region.width / 2, region.y + region.height / 2};
}

Count links_of(const RegionFlow& flow) {
  return std::min(std::max(flow.from.width, flow.from.height), std::max(flow.to.width, flow.to.height));
}

/// The most dead links that lie side by side in a flow's way. Their links step aside onto their neighbours.
Count links_lost(const RegionFlow& flow, const Faults& faults) {
  const Grid from = centre(flow.from);
  const Grid to = centre(flow.to);
  const Count half = links_of(flow) / 2;
  const Point first{std::min(from.x, to.x) - half, 0};
  std::map<std::pair<bool, Count>, Count> lost;
  Count most = 0;
  for (auto link = faults.dead_links.lower_bound({first, first});
       link != faults.dead_links.end() && link->first.x <= std::max(from.x, to.x) + half; ++link) {
    const auto [x, y] = link->first;
    const bool level = link->second.y == y;
    const bool in_the_way =
        level ? std::abs(y - from.y) <= half && x >= std::min(from.x, to.x) && x < std::max(from.x, to.x)
              : std::abs(x - to.x) <= half && y >= std::min(from.y, to.y) && y < std::max(from.y, to.y);
    if (in_the_way) most = std::max(most, ++lost[{level, level ? x : y}]);
  }
  return most;
}

}  // namespace

std::vector<RegionRoute> route_regions(const std::vector<RegionFlow>& flows, const System& system) {
  const Grid grid = system.pe.grid;
  const Bandwidth link = system.noc.link_bandwidth;
  std::vector<Count> columns;
  std::vector<Count> rows;
  for (const RegionFlow& flow : flows) {
    columns.insert(columns.end(), {centre(flow.from).x, centre(flow.to).x});
    rows.insert(rows.end(), {centre(flow.from).y, centre(flow.to).y});
  }
  const LinkLoads level(std::move(columns), grid.y);
  const LinkLoads upright(std::move(rows), grid.x);
  std::array loads{level, level, upright, upright};
  const auto walk = [&](const RegionFlow& flow, const auto& visit) {
    const Grid from = centre(flow.from);
    const Grid to = centre(flow.to);
    loads.at(from.x < to.x ? 0 : 1).along(from.x, to.x, from.y, links_of(flow), visit);
    loads.at(from.y < to.y ? 2 : 3).along(from.y, to.y, to.x, links_of(flow), visit);
  };
  for (const RegionFlow& flow : flows) {
    walk(flow,
         [&](float& load, Count links) { load += static_cast<float>(flow.bytes.real() / real(links)); });
  }

  std::vector<RegionRoute> routes;
  for (const RegionFlow& flow : flows) {
    if (system.noc.topology == NocTopology::crossbar) {
      const Bandwidth ports = link * std::min(flow.from.pes(), flow.to.pes());
      routes.push_back({ports, ports, 1});
      continue;
    }
    const double own = flow.bytes.real() / real(links_of(flow));
    double crowded = own;
    walk(flow, [&](float load, Count /*links*/) { crowded = std::max<double>(crowded, load); });
    const Count lost = links_lost(flow, system.faults);
    const Bandwidth alone = link * std::max<Count>(links_of(flow) - lost, 1);
    const Count hops =
        std::abs(centre(flow.from).x - centre(flow.to).x) + std::abs(centre(flow.from).y - centre(flow.to).y);
    routes.push_back({own > 0 ? alone * (own / crowded) : alone, alone, hops + (lost > 0 ? 2 : 0)});
  }
  return routes;
}

}  // namespace dfsim
