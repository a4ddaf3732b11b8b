#include "mapping/lowering/peers.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"

namespace dfsim {

using Shape = NetworkAxis::Shape;

std::vector<Row> rows_of(const Network& network, CopyAxis group) {
  std::vector<Row> rows;
  const std::vector<NetworkAxis>& axes = network.axes();
  for (int index = 0; index < std::ssize(axes) && group.count > 1; ++index) {
    const NetworkAxis& axis = axes[index];
    const Count extent = axis.stride * axis.size;
    const bool ends_here = group.count * group.stride <= extent || index + 1 == std::ssize(axes);
    const bool aligned = group.stride % axis.stride == 0;
    const bool tiles = aligned && extent % group.stride == 0 && group.count % (extent / group.stride) == 0;
    if (group.stride >= extent || (!ends_here && !tiles)) continue;
    const Count members = ends_here ? group.count : extent / group.stride;
    const bool wraps = axis.shape == Shape::ring && members * group.stride == extent;
    rows.push_back({index,
                    {members, group.stride},
                    ceil_div(group.stride, axis.stride),
                    wraps || !aligned || axis.shape == Shape::full || axis.shape == Shape::switched});
    group = {group.count / members, extent};
  }
  return rows;
}

Peers::Peers(ProgramBuilder& builder, const Row& row, std::string name, bool symmetric, int channels)
    : builder_(&builder), row_(row), symmetric_(symmetric && row.closed), routine_{.name = std::move(name)} {
  if (symmetric_) routine_.axes.push_back(row.members);
  for (Count rank = 0; rank < ranks(); ++rank)
    routine_.threads.push_back({routine_.name, rank * row.members.stride});
  routine_.queues.resize(channels * ranks(), {routine_.name});
}

Hop Peers::port_of(Count rank, Count member, Count port) const {
  member = (member + size()) % size();
  return {.resource = builder_->link(row_.axis),
          .port = static_cast<std::int32_t>(port),
          .chip = static_cast<std::int32_t>(symmetric_ ? 0 : (member - rank) * row_.members.stride),
          .shift = static_cast<std::int32_t>(symmetric_ ? member : 0)};
}

TransferId Peers::message(Count rank, Count ahead, Bytes bytes, int channel, bool one_way) {
  const NetworkAxis& axis = builder_->network().axes()[row_.axis];
  const Seconds latency = axis.level->latency;
  const Count to = (rank + ahead) % size();
  const bool relayed = axis.shape == Shape::ring || axis.shape == Shape::line;
  // Members that are `step` links apart share each of those links with as many other rows.
  Route route(builder_->program(), routine_.name, bytes * (relayed ? row_.step : 1));
  if (axis.shape == Shape::full) {
    route.cross(port_of(rank, rank, (ahead - 1) % (axis.size - 1) + 1), latency);
  } else if (axis.shape == Shape::switched) {
    route.cross(port_of(rank, rank, 0), latency).cross(port_of(rank, to, 1));
  } else {
    const bool forward = row_.closed ? one_way || 2 * ahead <= size() : to > rank;
    const Count direction = forward ? 1 : -1;
    for (Count at = rank; (at + size()) % size() != to; at += direction)
      route.cross(port_of(rank, at, forward ? 0 : 1), latency * row_.step);
  }
  listed_hops_ += route.last_link() + 1;
  if (listed_hops_ > limits::listed_hops) {
    throw InputError(
        fmt::format("the routes of {} among {} chips are past the limit of {} links; choose another "
                    "mapping.algorithm, or a network with more levels",
                    routine_.name, with_commas(size()), with_commas(limits::listed_hops)));
  }
  return builder_->add(route.deliver(inbox(to, channel), symmetric_ ? ahead : 0).done());
}

RoutineId Peers::finish(const std::vector<CopyAxis>& others, bool scheduled) && {
  routine_.axes.insert(routine_.axes.end(), others.begin(), others.end());
  routine_.scheduled = scheduled;
  return builder_->add(std::move(routine_));
}

}  // namespace dfsim
