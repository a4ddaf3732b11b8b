#pragma once

#include <array>
#include <vector>

#include "mapping/program/program.h"

namespace dfsim {

/// The virtual channels that stalled messages hold on the links behind their heads. A hold has a known end,
/// and a message waits at most once on each link, so no route can deadlock.
class HeldChannels {
 public:
  /// When a message that has its `turn` on a port gets one of its `channels`. It keeps behind the messages of
  /// its own transfer, and passes others while a channel is free.
  Ticks take(int port, Count channels, TransferId transfer, Ticks turn, Ticks duration) {
    return port < std::ssize(places_) && places_[port] != none
               ? wait(port, channels, transfer, turn, duration)
               : turn;
  }
  void hold(int port, TransferId transfer, Ticks until, Ticks now);

  /// A port, a transfer and the time left, for each hold that has not ended, in order.
  using Remaining = std::array<std::int64_t, 3>;
  std::vector<Remaining> remaining(Ticks now) const;
  void postpone_all(Ticks delay);

 private:
  struct Hold {
    TransferId transfer;
    Ticks until;
  };
  Ticks wait(int port, Count channels, TransferId transfer, Ticks turn, Ticks duration);

  std::vector<int> places_;  ///< By port, its place in `held_`. Few of a wafer's ports ever have one.
  std::vector<std::pair<int, std::vector<Hold>>> held_;
};

}  // namespace dfsim
