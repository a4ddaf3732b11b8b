#pragma once

#include <functional>
#include <map>
#include <vector>

#include "mapping/lowering/collectives.h"

namespace dfsim {

/// The routines that a stage runs for each micro-batch, and once at the end of a training step.
struct StageCode {
  RoutineId forward = none;
  RoutineId backward = none;
  RoutineId update = none;
  Bytes sent;  ///< By each chip of the stage to the next.
};

/// Lowers stages for the strategies that give the whole chip to one piece of work after another. It keeps
/// layers rolled, lowers collectives, and leaves to the strategy what lies between two of them.
class StageLowering {
 public:
  /// Adds to the thread what runs `ops` on each chip of the tp group.
  using LowerOps = std::function<void(Thread& thread, const Block& ops)>;

  struct Options {
    bool unrolled = false;   ///< The strategy sees a stage's layers together, not one at a time.
    bool scheduled = false;  ///< All routines have fixed start times.
  };

  StageLowering(ProgramBuilder& builder, LowerOps lower_ops, Options options);
  std::vector<StageCode> run();

 private:
  RoutineId stage_routine(const Stage& stage, Phase phase, Bytes received);
  RoutineId segment_routine(Segment segment, Phase phase);
  RoutineId update_routine(const Stage& stage);
  void add_ops(Thread& thread, const Block& ops);
  RoutineId add_routine(Thread thread, std::vector<CopyAxis> axes = {}, int block = none);
  /// Lets all replicas that exchange tokens do what `add` adds to a thread.
  void in_step(Thread& thread, const std::function<void(Thread&)>& add);

  ProgramBuilder* builder_;
  const Mapping* mapping_;
  LowerOps lower_ops_;
  Options options_;
  Collectives collectives_;
  std::map<std::pair<Segment, Phase>, RoutineId> segments_;
  std::map<std::tuple<std::vector<Segment>, Phase, Bytes>, RoutineId> stages_;
  std::map<std::vector<Segment>, RoutineId> updates_;
};

struct KernelRules {
  /// Whether an operator joins the kernel of the one before it. Without this, none does.
  std::function<bool(const Op& previous, const Op& next)> fuses;
  /// The routine that runs a kernel PE by PE, or `none` to make it a single task on all PEs.
  std::function<RoutineId(const Block& kernel)> routine_of;
};

/// A LowerOps that launches kernels one after another.
StageLowering::LowerOps kernel_by_kernel(ProgramBuilder& builder, KernelRules rules = {});

}  // namespace dfsim
