#pragma once

#include <string>
#include <vector>

#include "arch/fabric.h"
#include "mapping/lowering/builder.h"

namespace dfsim {

/// Makes transfers that cross a chip's NoC link by link.
class NocRoutes {
 public:
  using Node = Fabric::Node;
  struct Target {
    Node node;
    QueueId queue = none;
  };
  struct Message {
    std::string name;
    Bytes bytes;
    Count packets = 1;
    int network = 0;
  };

  explicit NocRoutes(ProgramBuilder& builder);

  const Fabric& fabric() const { return fabric_; }
  ResourceId links() const { return links_; }
  std::vector<Node> controllers(TierId tier) const {
    return fabric_.controllers(builder_->system().tiers.at(tier));
  }

  /// To several targets it is a multicast, which crosses each link once.
  TransferId send(const Message& message, Node from, const std::vector<Target>& targets);
  /// Each target gets `message.bytes` of its own. They leave together, and part where their routes do.
  TransferId scatter(const Message& message, Node from, const std::vector<Target>& targets);
  /// From the first member through each of the others, which adds its own values as the words pass.
  TransferId chain(const Message& message, const std::vector<Node>& members);
  /// The NoC on which the way is shorter.
  int nearer_network(Node from, Node to) const;
  /// A request travels to another PE, and the data come back.
  TransferId read(const Message& message, Node from, Target reader);
  /// The same from one controller of a tier; from a stacked tier, from the reader's own share of it.
  /// `router` is the one of the controller's that is used, by default its first.
  TransferId read(const Message& message, TierId tier, Count controller, Target reader,
                  std::optional<Node> router = {});
  TransferId write(const Message& message, Node writer, TierId tier, Count controller, QueueId done = none,
                   std::optional<Node> router = {});

 private:
  Route tree(const Message& message, Node from, const std::vector<Target>& targets) const;
  Seconds wire_latency(Node from, Node to) const;
  void cross(Route& route, const Message& message, Fabric::Port port, Seconds earlier = {}) const;
  void cross(Route& route, const Message& message, Node from, Node to, Seconds earlier = {}) const;
  void cross_channel(Route& route, const Message& message, TierId tier, Count controller, Node pe,
                     Seconds earlier);
  Seconds request_time(Node from, Node to, int network) const;

  ProgramBuilder* builder_;
  Fabric fabric_;
  ResourceId links_;
};

}  // namespace dfsim
