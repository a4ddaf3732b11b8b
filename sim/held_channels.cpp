#include "sim/held_channels.h"

#include <algorithm>
#include <functional>

namespace dfsim {

Ticks HeldChannels::wait(int port, Count channels, TransferId transfer, Ticks turn, Ticks duration) {
  // A port's turns come in order, so what has ended before this one bars no later one.
  std::vector<Hold>& holds = held_[places_[port]].second;
  std::erase_if(holds, [&](const Hold& hold) { return hold.until <= turn; });
  auto awaited = std::ranges::find(holds, transfer, &Hold::transfer);
  if (awaited == holds.end()) {
    if (std::ssize(holds) < channels) return turn;
    awaited = holds.begin() + channels - 1;
    std::ranges::nth_element(holds, awaited, std::greater(),
                             [](const Hold& hold) { return std::pair(hold.until, hold.transfer); });
  }
  const Ticks head = awaited->until;
  *awaited = {transfer, head + duration};
  return head;
}

void HeldChannels::hold(int port, TransferId transfer, Ticks until, Ticks now) {
  if (until <= now) return;
  if (port >= std::ssize(places_)) places_.resize(port + 1, none);
  if (places_[port] == none) {
    places_[port] = static_cast<int>(held_.size());
    held_.push_back({port, {}});
  }
  std::vector<Hold>& holds = held_[places_[port]].second;
  const auto own = std::ranges::find(holds, transfer, &Hold::transfer);
  if (own == holds.end()) {
    holds.push_back({transfer, until});
  } else {
    own->until = std::max(own->until, until);
  }
}

std::vector<HeldChannels::Remaining> HeldChannels::remaining(Ticks now) const {
  std::vector<Remaining> all;
  for (const auto& [port, holds] : held_) {
    for (const Hold& hold : holds) {
      if (hold.until > now) all.push_back({port, hold.transfer, hold.until - now});
    }
  }
  std::ranges::sort(all);
  return all;
}

void HeldChannels::postpone_all(Ticks delay) {
  for (auto& [port, holds] : held_) {
    for (Hold& hold : holds) hold.until += delay;
  }
}

}  // namespace dfsim
