#include "arch/fabric.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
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
      pe_rows_(places_of_pes(system.pe.grid.y, system.noc.other_rows)) {}

std::vector<Fabric::Node> Fabric::controllers(const MemoryTier& tier) const {
  std::vector<Node> nodes;
  // A design with a smaller grid than its base keeps the controllers on its edge.
  for (const Point place : tier.controllers)
    nodes.push_back(node({std::min<Count>(place.x, width_ - 1), std::min<Count>(place.y, height_ - 1)}));
  for (Count along = 0; tier.controllers.empty() && along < std::max(width_, height_); ++along) {
    nodes.push_back(node(height_ >= width_ ? Point{0, along} : Point{along, 0}));
    nodes.push_back(node(height_ >= width_ ? Point{width_ - 1, along} : Point{along, height_ - 1}));
  }
  return nodes;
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

bool Fabric::exists(Port link, int network) const {
  const Point from = place(owner(link));
  const Point to = place(across(link));
  const bool forward = link % ports_each_ == east || link % ports_each_ == south;
  if (topology_ == NocTopology::dual_torus && forward != (network == 0)) return false;
  if (topology_ == NocTopology::mesh && (forward ? to <= from : from <= to)) return false;
  return !faults_->is_dead(from, to);
}

std::vector<Fabric::Port> Fabric::route(Node from, Node to, int network) const {
  std::vector<Port> ports{injection(from, network)};
  for (Port port = next(from, to, network); !is_ramp(port); port = next(across(port), to, network)) {
    if (has_dead_links() && !exists(port, network)) return detour(from, to, network);
    ports.push_back(port);
  }
  ports.push_back(ejection(to, network));
  return ports;
}

std::vector<Fabric::Port> Fabric::detour(Node from, Node to, int network) const {
  std::unordered_map<Node, Port> reached_by{{from, injection(from, network)}};
  for (std::deque<Node> open{from}; !reached_by.contains(to); open.pop_front()) {
    if (open.empty()) {
      throw DoesNotFit(fmt::format("noc: dead links leave no route from router {}x{} to {}x{}.",
                                   place(from).x, place(from).y, place(to).x, place(to).y));
    }
    for (Port link = open.front() * ports_each_; !is_ramp(link); ++link) {
      if (exists(link, network) && reached_by.emplace(across(link), link).second)
        open.push_back(across(link));
    }
  }
  std::vector<Port> ports{ejection(to, network)};
  for (Node at = to; at != from; at = owner(ports.back())) ports.push_back(reached_by.at(at));
  ports.push_back(injection(from, network));
  std::ranges::reverse(ports);
  return ports;
}

}  // namespace dfsim
