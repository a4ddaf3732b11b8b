#pragma once

#include <string>

#include "mapping/program/program.h"

namespace dfsim {

/// Builds a transfer's route link by link. Deliveries may leave it anywhere, which makes a multicast.
class Route {
 public:
  Route(const Program& program, std::string name, Bytes bytes)
      : program_(&program), transfer_{.name = std::move(name), .bytes = bytes} {}

  /// Crosses `link.resource`, and works out how long the transfer holds it.
  Route& cross(Hop link, Seconds latency = {});
  /// Delivers from the last link crossed. Without a queue, only the sender learns of the arrival.
  Route& deliver(QueueId queue = none, Count shift = 0);
  Transfer done(Count copies = 1);

 private:
  std::int32_t attach(Hop hop);

  const Program* program_;
  Transfer transfer_;
  std::int32_t last_link_ = none;
};

}  // namespace dfsim
