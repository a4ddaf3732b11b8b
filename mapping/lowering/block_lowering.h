#pragma once

#include <functional>
#include <map>
#include <span>

#include "mapping/lowering/collectives.h"
#include "mapping/lowering/replica_traffic.h"

namespace dfsim {

/// Adds to the thread what runs `ops` on each chip of the tp group.
using LowerOps = std::function<void(Thread& thread, const Block& ops)>;

struct LoweringOptions {
  bool unrolled = false;      ///< The strategy sees a stage's layers together, not one at a time.
  bool scheduled = false;     ///< All routines have fixed start times, so nothing overlaps.
  bool fuses_ranges = false;  ///< What lies between two collectives is not to be cut.
};

/// Lowers operators for all replicas that move in step. It runs the collectives among them, beside
/// computation where the software does, and leaves the rest to the strategy.
class BlockLowering {
 public:
  BlockLowering(ProgramBuilder& builder, LowerOps lower_ops, LoweringOptions options);

  void add_ops(Thread& thread, const Block& ops);
  /// Every group of that shape among the `replicas` runs each exchange, one after another.
  void add_exchanges(Thread& thread, const Exchanges& exchanges, CopyAxis replicas);
  /// A routine that runs `work` and the exchanges at once, on shared links and memory. They move data of
  /// `role`.
  RoutineId beside(RoutineId work, const Exchanges& exchanges, Role role);
  RoutineId add_routine(Thread thread, std::vector<CopyAxis> axes = {}, int block = none);

 private:
  Exchange exchange_of(const Block& ops, const Op& op) const;
  /// The operator that a collective runs beside; `none` if it runs alone.
  Count host_of(const Block& ops, Count collective) const;
  void add_range(Thread& thread, const Block& ops);
  void add_with_neighbours(Thread& thread, const Block& ops, Exchanges before, Exchanges after);

  ProgramBuilder* builder_;
  const Mapping* mapping_;
  LowerOps lower_ops_;
  LoweringOptions options_;
  Collectives collectives_;
  std::map<std::pair<Exchange, Count>, RoutineId> exchanges_;
  std::map<std::pair<RoutineId, Exchanges>, RoutineId> overlaps_;
};

}  // namespace dfsim
