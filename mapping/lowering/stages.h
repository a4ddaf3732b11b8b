#pragma once

#include <map>
#include <vector>

#include "mapping/lowering/block_lowering.h"

namespace dfsim {

/// The routines that a stage runs for each micro-batch, and once at the end of a training step.
struct StageCode {
  RoutineId forward = none;
  RoutineId backward = none;
  /// What a step's first forward passes and its last backward passes run instead: one of each, or with
  /// virtual stages pp of each. New weights and summed gradients travel beside them.
  RoutineId first_forward = none;
  RoutineId last_backward = none;
  RoutineId update = none;
  Bytes sent;  ///< By each chip of the stage to the next.
};

/// Lowers stages for the strategies that give the whole chip to one piece of work after another. It keeps
/// layers rolled, and adds what the replicas exchange.
class StageLowering {
 public:
  StageLowering(ProgramBuilder& builder, LowerOps lower_ops, LoweringOptions options);
  std::vector<StageCode> run();

 private:
  /// A stage's segments in the order of a pass, and those that its chip has just before and after them.
  struct Walk {
    std::vector<Segment> segments;
    std::optional<Segment> before;
    std::optional<Segment> after;

    friend auto operator<=>(const Walk&, const Walk&) = default;
  };

  Walk walk_of(Count stage, Phase phase) const;
  const ReplicaTraffic& traffic_of(Segment segment);
  RoutineId segment_routine(Segment segment, Phase phase);
  RoutineId stage_routine(const Walk& walk, Phase phase, Bytes received, bool ends_step);
  void add_serial(Thread& thread, const Walk& walk, Phase phase);
  void add_overlapped(Thread& thread, const Walk& walk, Phase phase, bool ends_step);
  RoutineId update_routine(Count stage);

  ProgramBuilder* builder_;
  const Mapping* mapping_;
  LoweringOptions options_;
  BlockLowering blocks_;
  bool overlaps_;
  std::map<Segment, ReplicaTraffic> traffic_;
  std::map<std::pair<Segment, Phase>, RoutineId> segments_;
  std::map<std::tuple<Walk, Phase, Bytes, bool>, RoutineId> stages_;
  std::map<std::pair<std::vector<Segment>, bool>, RoutineId> updates_;
};

}  // namespace dfsim
