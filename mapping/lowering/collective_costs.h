#pragma once

#include <algorithm>
#include <vector>

#include "mapping/lowering/peers.h"

namespace dfsim {

/// The forms that the algorithms of `mapping.algorithm` take along a row.
enum class Method : std::uint8_t {
  ring,
  two_way,   ///< Each piece goes to either side, and so halfway round.
  halves,    ///< A broadcast sends one half of the buffer each way, all the way round.
  tree,      ///< A binary tree.
  doubling,  ///< Each step doubles the distance.
  direct,
  one_shot,  ///< An all-reduce sends the whole buffer to every peer: one step in place of two.
  in_switch,
};

/// Whether the whole buffer travels from the first member to all others, or the same way back.
inline bool moves_whole(Collective kind) {
  return kind == Collective::broadcast || kind == Collective::reduce;
}

struct RowPlan {
  RowCollective collective;
  Method method = Method::ring;
  Count chunks = 1;
  Seconds time;  ///< Estimated, for choosing. The time that a run reports comes from its events.
};

/// Up to this many members, those of a row may differ: in their pieces, or in their place on an open row.
constexpr Count most_unlike_members = 16;

/// Whether a ring on this open row is simulated as a closed one with the same messages and latencies, whose
/// members are all alike and so fold.
inline bool runs_as_closed(const RowCollective& job) {
  return !job.row.closed && (job.scheduled || job.row.members.count > most_unlike_members);
}

/// Whether a member has a way round to the next, and another back. Two neighbours have only one between them.
inline bool has_two_ways(const Row& row, const NetworkAxis& axis) {
  return row.closed && (row.members.count > 2 || (axis.relays() && row.step > 1));
}

/// The mean hops of a step one way round. On an open row, the last member's way back passes all the others.
inline double mean_hops_one_way(const Row& row) {
  return row.closed ? 1 : 2 - 2 / real(row.members.count);
}

/// Steps of a ring in which a member passes on equally many bytes, in each direction that it uses.
struct RingSteps {
  Bytes bytes;
  Count count;
};
std::vector<RingSteps> ring_steps(const RowCollective& job, bool both_ways);

/// The method and chunks for one row: what the mapping names, and otherwise the fastest that the software
/// has. An `eager` call has no rendezvous, which some methods need.
RowPlan plan_row(const ProgramBuilder& builder, const RowCollective& job, bool eager);

/// The first of some options, listed from the simplest, that is about as fast as any. A gain that small is
/// not worth more events.
template <class Option>
Option simplest_fast(std::vector<Option> options) {
  constexpr double tolerance = 1.015;
  const Seconds limit = std::ranges::min_element(options, {}, &Option::time)->time * tolerance;
  return std::move(
      *std::ranges::find_if(options, [&](const Option& option) { return option.time <= limit; }));
}

}  // namespace dfsim
