#include "mapping/lowering/peers.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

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

bool is_outer(const ProgramBuilder& builder, const Row& row) {
  return builder.network().axes()[row.axis].level != builder.system().network.data();
}

Seconds step_latency(const ProgramBuilder& builder, const Row& row) {
  const NetworkAxis& axis = builder.network().axes()[row.axis];
  const CollectiveLibrary& library = builder.system().software.collectives;
  return axis.level->latency * (axis.relays() ? row.step : 1) +
         (is_outer(builder, row) ? library.outer_step_latency : library.step_latency);
}

Peers::Peers(ProgramBuilder& builder, RowCollective collective, bool symmetric, int channels)
    : builder_(&builder),
      job_(std::move(collective)),
      axis_(&builder.network().axes()[job_.row.axis]),
      latency_(step_latency(builder, job_.row)),
      symmetric_(symmetric && job_.row.closed),
      routine_{.name = fmt::format("{} over {}", name_of(job_.kind), axis_->name)} {
  if (symmetric_) routine_.axes.push_back(job_.row.members);
  for (Count rank = 0; rank < ranks(); ++rank) add_thread(rank);
  routine_.queues.resize(channels * ranks(), {routine_.name});
}

Thread& Peers::add_thread(Count rank) {
  return routine_.threads.emplace_back(Thread{routine_.name, rank * job_.row.members.stride});
}

Hop Peers::port_of(Count rank, Count member, Count port) const {
  member = (member + size()) % size();
  return {.resource = builder_->link(job_.row.axis),
          .port = static_cast<std::int32_t>(port),
          .chip = static_cast<std::int32_t>(symmetric_ ? 0 : (member - rank) * job_.row.members.stride),
          .shift = static_cast<std::int32_t>(symmetric_ ? member : 0)};
}

Route Peers::route_of(Bytes payload) const {
  const Bytes flags(static_cast<Wide>(std::ceil(payload.real() * (1 / job_.payload_share - 1))));
  // Members that are `step` links apart share each of those links with as many other rows.
  return {builder_->program(), routine_.name, (payload + flags) * (axis_->relays() ? job_.row.step : 1)};
}

TransferId Peers::over_own_port(Count port, Bytes bytes) {
  return builder_->add(route_of(bytes).cross(port_of(0, 0, port), latency_).deliver(inbox(0)).done());
}

TransferId Peers::message(Count rank, Count ahead, Bytes bytes, int channel, Way way) {
  const Count to = (rank + ahead) % size();
  Route route = route_of(bytes);
  if (axis_->shape == Shape::full) {
    route.cross(port_of(rank, rank, (ahead - 1) % (axis_->size - 1) + 1), latency_);
  } else if (axis_->shape == Shape::switched) {
    route.cross(port_of(rank, rank, 0), latency_).cross(port_of(rank, to, 1));
  } else {
    if (way == Way::shortest) way = 2 * ahead <= size() ? Way::forward : Way::back;
    const bool forward = job_.row.closed ? way == Way::forward : to > rank;
    const Count direction = forward ? 1 : -1;
    for (Count at = rank; (at + size()) % size() != to; at += direction)
      route.cross(port_of(rank, at, forward ? 0 : 1), latency_);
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

RoutineId Peers::finish() && {
  routine_.axes.insert(routine_.axes.end(), job_.parallel.begin(), job_.parallel.end());
  routine_.scheduled = job_.scheduled;
  return builder_->add(std::move(routine_));
}

}  // namespace dfsim
