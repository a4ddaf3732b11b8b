#pragma once

#include <map>
#include <string>

#include "mapping/strategies/mesh/plan.h"

namespace dfsim {

/// Lowers operators to the work and the messages of a square's PEs. Lines, the groups of a line and the PEs
/// of Cannon's algorithm are symmetric copies.
class SquareRoutines {
 public:
  explicit SquareRoutines(ProgramBuilder& builder);

  /// The routine of a block of one operator.
  RoutineId kernel(const Block& ops);
  /// Activations that move on to the next square.
  RoutineId hand_over(Bytes bytes);

 private:
  void add_phase(Thread& thread, const MeshPhase& phase, const std::string& name);
  RoutineId on_each_pe(Thread thread, std::vector<Queue> queues = {});
  RoutineId cannon(const MeshPhase& phase, TaskId work, const std::string& name);
  RoutineId all_reduce(LineReduction reduction);
  RoutineId chain_inward(LineReduction reduction, const std::string& level, Count members, Count spacing,
                         Count copies);
  RoutineId multicast(LineReduction reduction, Count root);

  ProgramBuilder* builder_;
  Grid grid_;
  ResourceId pes_;
  std::map<LineReduction, RoutineId> reductions_;
  std::map<Bytes, RoutineId> hand_overs_;
};

/// What those routines take, by a formula. It only ranks squares.
Seconds estimate_time(const Mapping& mapping, const CostModel& costs, const MeshPhase& phase, Grid grid);

}  // namespace dfsim
