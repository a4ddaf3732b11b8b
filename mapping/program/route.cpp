#include "mapping/program/route.h"

#include <utility>

namespace dfsim {

std::int32_t Route::attach(Hop hop) {
  const auto index = static_cast<std::int32_t>(transfer_.hops.size());
  hop.parent = last_link_;
  if (last_link_ != none) {
    hop.sibling = std::exchange(transfer_.hops[last_link_].child, index);
  } else if (index > 0) {
    hop.sibling = std::exchange(transfer_.hops[0].sibling, index);
  }
  transfer_.hops.push_back(hop);
  return index;
}

Route& Route::cross(Hop link, Seconds latency, std::optional<Seconds> held) {
  link.duration = to_ticks(held.value_or(transfer_.bytes / program_->resources.at(link.resource).bandwidth));
  link.latency = to_ticks(latency);
  last_link_ = attach(link);
  return *this;
}

Route& Route::deliver(QueueId queue, Count shift) {
  attach({.queue = queue, .shift = static_cast<std::int32_t>(shift)});
  return *this;
}

Transfer Route::done(Count copies) {
  transfer_.copies = copies;
  return std::move(transfer_);
}

}  // namespace dfsim
