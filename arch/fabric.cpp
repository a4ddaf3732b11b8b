#include "arch/fabric.h"

#include <fmt/format.h>

#include <algorithm>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "base/errors.h"

namespace dfsim {
namespace {

std::vector<Count> places_of_pes(Count pes, const std::vector<Count>& others) {
  std::vector<Count> places;
  for (Count place = 0; std::ssize(places) < pes; ++place) {
    if (std::ranges::count(others, place) == 0) places.push_back(place);
  }
  return places;
}

}  // namespace

Fabric::Fabric(const System& system)
    : faults_(&system.faults),
      topology_(system.noc.topology),
      width_(static_cast<Node>(system.routers().x)),
      height_(static_cast<Node>(system.routers().y)),
      ports_each_(first_ramp + 2 * networks()),
      pe_columns_(places_of_pes(system.pe.grid.x, system.noc.other_columns)),
      pe_rows_(places_of_pes(system.pe.grid.y, system.noc.other_rows)),
      is_dead_(has_dead_links() ? ports() : 0) {
  for (const auto& [one, other] : faults_->dead_links) {
    // A budget of PEs may have cut the link off the grid.
    if (std::max(one.x, other.x) >= width_ || std::max(one.y, other.y) >= height_) continue;
    for (const auto& [from, to] : {std::pair(node(one), node(other)), std::pair(node(other), node(one))}) {
      for (Port link = from * ports_each_; !is_ramp(link); ++link) {
        if (across(link) == to) is_dead_[link] = true;
      }
    }
  }
}

std::vector<Fabric::Node> Fabric::controllers(const MemoryTier& tier) const {
  std::vector<Node> nodes;
  // A design with a smaller grid than its base keeps the controllers on its edge.
  for (const std::vector<Point>& routers : tier.controllers) {
    const Point first = routers.front();
    nodes.push_back(node({std::min<Count>(first.x, width_ - 1), std::min<Count>(first.y, height_ - 1)}));
  }
  for (Count along = 0; tier.controllers.empty() && along < std::max(width_, height_); ++along) {
    nodes.push_back(node(height_ >= width_ ? Point{0, along} : Point{along, 0}));
    nodes.push_back(node(height_ >= width_ ? Point{width_ - 1, along} : Point{along, height_ - 1}));
  }
  return nodes;
}

std::optional<Count> Fabric::controller_at(const MemoryTier& tier, Node router) const {
  const std::vector<Node> firsts = controllers(tier);
  if (const auto found = std::ranges::find(firsts, router); found != firsts.end())
    return found - firsts.begin();
  for (Count controller = 0; controller < std::ssize(tier.controllers); ++controller) {
    if (std::ranges::count(tier.controllers[controller], place(router)) > 0) return controller;
  }
  return std::nullopt;
}

Fabric::Node Fabric::across(Port link) const {
  const Node from = owner(link);
  switch (link - from * ports_each_) {
    case east:
      return from % width_ == width_ - 1 ? from + 1 - width_ : from + 1;
    case west:
      return from % width_ == 0 ? from - 1 + width_ : from - 1;
    case south:
      return from + width_ >= width_ * height_ ? from + width_ - width_ * height_ : from + width_;
    default:
      return from < width_ ? from - width_ + width_ * height_ : from - width_;
  }
}

std::string Fabric::describe(Port port) const {
  constexpr auto directions =
      name_list("east", "west", "south", "north", "in", "out", "in (NoC 1)", "out (NoC 1)");
  const Point at = place(owner(port));
  return fmt::format("{}x{} {}", at.x, at.y, directions.at(port % ports_each_));
}

Fabric::Port Fabric::next(Node at, Node to, int network) const {
  if (at == to || topology_ == NocTopology::crossbar) return ejection(to, network);
  const Node across = to % width_ - at % width_;
  const Node down = to / width_ - at / width_;
  const Port first = at * ports_each_;
  if (topology_ == NocTopology::dual_torus) {
    // The first NoC runs right and then down, the second up and then left.
    if (network == 0) return first + (across != 0 ? east : south);
    return first + (down != 0 ? north : west);
  }
  const auto goes_forward = [&](Node distance, Node size) {
    return topology_ == NocTopology::mesh ? distance > 0 : 2 * ((distance + size) % size) <= size;
  };
  if (across != 0) return first + (goes_forward(across, width_) ? east : west);
  return first + (goes_forward(down, height_) ? south : north);
}

Fabric::Node Fabric::distance(Node from, Node to, int network) const {
  if (topology_ == NocTopology::crossbar) return 0;
  const auto along = [&](Node ahead, Node size) {
    if (topology_ == NocTopology::mesh) return std::abs(ahead);
    const Node forward = (ahead + size) % size;
    const Node back = (size - ahead) % size;
    if (topology_ == NocTopology::torus) return std::min(forward, back);
    return network == 0 ? forward : back;
  };
  return along(to % width_ - from % width_, width_) + along(to / width_ - from / width_, height_);
}

bool Fabric::exists(Port link, int network) const {
  const bool forward = link % ports_each_ == east || link % ports_each_ == south;
  if (topology_ == NocTopology::dual_torus && forward != (network == 0)) return false;
  if (topology_ == NocTopology::mesh && (forward ? across(link) <= owner(link) : owner(link) <= across(link)))
    return false;
  return !is_dead_[link];
}

std::vector<Fabric::Port> Fabric::route(Node from, Node to, int network) const {
  std::vector<Port> ports{injection(from, network)};
  Port port = next(from, to, network);
  for (; !is_ramp(port) && !(has_dead_links() && is_dead_[port]); port = next(across(port), to, network))
    ports.push_back(port);
  ports.push_back(port);
  if (is_ramp(port)) return ports;
  for (int other = 0; other < networks(); ++other) {
    ports = detour(from, to, (network + other) % networks());
    if (!ports.empty()) return ports;
  }
  throw DoesNotFit(fmt::format("noc: dead links leave no route from router {}x{} to {}x{}.", place(from).x,
                               place(from).y, place(to).x, place(to).y));
}

/// A*, which follows the straight way as far as it goes, and so costs about as much as the route is long.
std::vector<Fabric::Port> Fabric::detour(Node from, Node to, int network) const {
  // The least length of a route through a link, what is left of it, and the link: among equals, rows first.
  using Candidate = std::tuple<Node, Node, int, Port>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> open;
  std::unordered_map<Node, Port> reached_by{{from, injection(from, network)}};
  for (Node at = from, length = 0; at != to;) {
    for (Port link = at * ports_each_; !is_ramp(link); ++link) {
      if (!exists(link, network)) continue;
      const Node left = distance(across(link), to, network);
      open.emplace(length + 1 + left, left, link % ports_each_, link);
    }
    while (!open.empty() && reached_by.contains(across(std::get<3>(open.top())))) open.pop();
    if (open.empty()) return {};
    const auto [whole, left, direction, link] = open.top();
    at = across(link);
    length = whole - left;
    reached_by.emplace(at, link);
  }
  std::vector<Port> ports{ejection(to, network)};
  for (Node at = to; at != from; at = owner(ports.back())) ports.push_back(reached_by.at(at));
  ports.push_back(injection(from, network));
  std::ranges::reverse(ports);
  return ports;
}

}  // namespace dfsim
