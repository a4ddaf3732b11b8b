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

/// Builds a routine in which the members of a row exchange messages. If all of them do the same, the routine
/// describes one and has the rest as copies; otherwise it has a thread for each.
class Peers {
 public:
  Peers(ProgramBuilder& builder, const Row& row, std::string name, bool symmetric, int channels);

  Count size() const { return row_.members.count; }
  /// The members that need a thread.
  Count ranks() const { return symmetric_ ? 1 : size(); }
  Thread& thread(Count rank) { return routine_.threads[rank]; }
  QueueId inbox(Count rank, int channel = 0) const {
    return static_cast<QueueId>(channel * ranks() + (symmetric_ ? 0 : rank));
  }
  /// A message to the member `ahead` places further round the row.
  TransferId message(Count rank, Count ahead, Bytes bytes, int channel = 0, bool one_way = false);
  /// `others` are the axes along which further rows do the same.
  RoutineId finish(const std::vector<CopyAxis>& others, bool scheduled) &&;

 private:
  Hop port_of(Count rank, Count member, Count port) const;

  ProgramBuilder* builder_;
  Row row_;
  bool symmetric_;
  Routine routine_;
  Count listed_hops_ = 0;
};

}  // namespace dfsim
