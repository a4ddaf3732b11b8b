#pragma once

#include <optional>
#include <string>

#include "mapping/program/program.h"

namespace dfsim {

/// Builds a transfer's route link by link. Deliveries may leave it anywhere, which makes a multicast.
class Route {
 public:
  Route(const Program& program, std::string name, Bytes bytes)
      : program_(&program), transfer_{.name = std::move(name), .bytes = bytes} {}

  /// Crosses `link.resource`, which is `held` for its bytes at its bandwidth unless that is given.
  Route& cross(Hop link, Seconds latency = {}, std::optional<Seconds> held = {});
  /// The next link follows the last one. To branch, go back to an earlier link, or to the sender with `none`.
  std::int32_t last_link() const { return last_link_; }
  void go_back_to(std::int32_t link) { last_link_ = link; }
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
