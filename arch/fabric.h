#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arch/system.h"

namespace dfsim {

/// The routers of one chip's NoC and the routes between them. A link is a port of the router that it leaves.
class Fabric {
 public:
  using Node = std::int32_t;
  using Port = std::int32_t;
  enum Direction : std::int32_t { east, west, south, north, first_ramp };

  explicit Fabric(const System& system);

  Grid grid() const { return {width_, height_}; }
  /// Two for a pair of one-way tori, else one.
  int networks() const { return topology_ == NocTopology::dual_torus ? 2 : 1; }
  Count ports() const { return grid().size() * ports_each_; }
  Node node(Point router) const { return static_cast<Node>(router.y * width_ + router.x); }
  Point place(Node node) const { return {node % width_, node / width_}; }
  Node node_of_pe(Point pe) const { return node({pe_columns_[pe.x], pe_rows_[pe.y]}); }
  /// Where a tier's controllers sit: as the system lists them, or spread along the two longer sides.
  std::vector<Node> controllers(const MemoryTier& tier) const;
  /// The number of the controller that a router reaches, if any.
  std::optional<Count> controller_at(const MemoryTier& tier, Node router) const;

  Port injection(Node node, int network) const { return node * ports_each_ + first_ramp + 2 * network; }
  Port ejection(Node node, int network) const { return injection(node, network) + 1; }
  Node owner(Port port) const { return port / ports_each_; }
  /// Which of its router's ports it is: a Direction, or a ramp after them.
  std::int32_t side(Port port) const { return port % ports_each_; }
  Port port(Node node, std::int32_t side) const { return node * ports_each_ + side; }
  bool is_ramp(Port port) const { return side(port) >= first_ramp; }
  /// The router at the far end of a link.
  Node across(Port link) const;
  std::string describe(Port port) const;

  /// The port that dimension-order routing takes next: a link, or at the end the ejection port.
  Port next(Node at, Node to, int network) const;
  /// The links on that route.
  Node distance(Node from, Node to, int network) const;
  bool has_dead_links() const { return !faults_->dead_links.empty(); }
  /// The ports from injection to ejection. Where a link on the way is dead, the shortest way round it,
  /// on the other network if this one has none. Throws DoesNotFit if there is no way at all.
  std::vector<Port> route(Node from, Node to, int network) const;

 private:
  bool exists(Port link, int network) const;
  /// Empty if there is none.
  std::vector<Port> detour(Node from, Node to, int network) const;

  const Faults* faults_;
  NocTopology topology_;
  Node width_;
  Node height_;
  Port ports_each_;
  std::vector<Count> pe_columns_;
  std::vector<Count> pe_rows_;
  std::vector<bool> is_dead_;  ///< By port, if any is.
};

}  // namespace dfsim
