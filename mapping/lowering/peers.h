#pragma once

#include <string>
#include <vector>

#include "mapping/lowering/builder.h"

namespace dfsim {

/// The members of a group that differ along one axis of the network.
struct Row {
  int axis;
  CopyAxis members;
  Count step;   ///< Places along the axis between neighbouring members.
  bool closed;  ///< The last member is as near to the first as any neighbours are.
};

/// A group's rows, innermost first. A group that does not tile the levels becomes one row, at the pace of
/// the outermost level that it crosses.
std::vector<Row> rows_of(const Network& network, CopyAxis group);

/// Whether a row lies above the network's first level.
bool is_outer(const ProgramBuilder& builder, const Row& row);
/// From one member of a row to the next: the wires' latency and the software's.
Seconds step_latency(const ProgramBuilder& builder, const Row& row);

/// A collective among the members of one row.
struct RowCollective {
  Collective kind;
  Bytes bytes;
  Row row;
  std::vector<CopyAxis> parallel;  ///< Further rows that do the same.
  bool scheduled;
  double payload_share = 1;  ///< Of the bytes on a link.
};

/// Which way a message goes round a closed row.
enum class Way : std::uint8_t { shortest, forward, back };

/// Builds a routine in which the members of a row exchange messages. If all of them do the same, the routine
/// describes one and has the rest as copies; otherwise it has a thread for each.
class Peers {
 public:
  Peers(ProgramBuilder& builder, RowCollective collective, bool symmetric, int channels);

  Count size() const { return job_.row.members.count; }
  /// The members that need a thread.
  Count ranks() const { return symmetric_ ? 1 : size(); }
  Thread& thread(Count rank) { return routine_.threads[rank]; }
  /// A further thread of that member. Earlier references to threads end with it.
  Thread& add_thread(Count rank);
  /// Gives each hop of later messages the latency of so many.
  void lengthen_hops(double times) { latency_ = latency_ * times; }
  QueueId inbox(Count rank, int channel = 0) const {
    return static_cast<QueueId>(channel * ranks() + (symmetric_ ? 0 : rank));
  }
  /// A message to the member `ahead` places further round the row.
  TransferId message(Count rank, Count ahead, Bytes bytes, int channel = 0, Way way = Way::shortest);
  /// What crosses a member's own link to its switch, or from it. The member itself learns of the arrival.
  TransferId to_switch(Bytes bytes) { return over_own_port(0, bytes); }
  TransferId from_switch(Bytes bytes) { return over_own_port(1, bytes); }
  RoutineId finish() &&;

 private:
  Hop port_of(Count rank, Count member, Count port) const;
  Route route_of(Bytes payload) const;
  TransferId over_own_port(Count port, Bytes bytes);

  ProgramBuilder* builder_;
  RowCollective job_;
  const NetworkAxis* axis_;
  Seconds latency_;
  bool symmetric_;
  Routine routine_;
  Count listed_hops_ = 0;
};

}  // namespace dfsim
