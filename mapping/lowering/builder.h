#pragma once

#include <map>
#include <string>

#include "arch/network.h"
#include "mapping/cost/op_cost.h"
#include "mapping/mapping.h"
#include "mapping/program/route.h"

namespace dfsim {

/// The bytes that a group of operators moves to and from one off-chip memory.
struct Traffic {
  double read = 0;
  double written = 0;
};

/// Turns what a strategy has decided into the primitives of a Program, and charges each with the system's
/// own costs and overheads. Equal primitives therefore take equal time under any strategy.
class Machine {
 public:
  /// Links and memory channels are shared fairly, by SimGrid, where their users are few; `contended` says
  /// that they are too many, or that a schedule fixes their order.
  explicit Machine(Plan& plan, bool contended = false);

  /// For a fixed schedule, which runs every chip at the pace of the slowest.
  void keep_chips_in_step();

  Plan& plan() { return *plan_; }
  Program& program() { return plan_->program; }
  const System& system() const { return plan_->system(); }
  const Network& network() const { return network_; }
  const CostModel& costs() const { return costs_; }

  /// A resource that is made the first time that its name is asked for.
  ResourceId resource(const Resource& description);
  ResourceId all_pes();
  Resource region(std::string name, Region region) const;

  /// Operators that are launched together on all PEs. Operands that lie off chip stream in and out.
  Task kernel(const Block& ops);
  /// One of `slices` equal parts of operators that stay configured on `pes` PEs, without their off-chip
  /// traffic.
  /// The PEs have equal shares, so a slow one sets the pace; by default any of the chip's may be among them.
  Task placed(const Block& block, const std::vector<const Op*>& ops, Count pes, Count slices = 1,
              std::optional<bool> has_slow_pe = {}) const;
  /// What `ops` move by tier. Activations that they keep among themselves stay on the chip.
  /// `blocked` products fetch operands again where these exceed the SRAM.
  std::map<TierId, Traffic> traffic(const Block& ops, bool blocked = true) const;
  /// Adds the traffic to the task, as streams that overlap it.
  void stream(Task& task, const std::map<TierId, Traffic>& traffic);

  /// Adds the loading of a section, and then the section itself, to a lane.
  void run_section(Lane& lane, RoutineId section);
  /// Adds the start of a collective, of a step, or the host's launch of a kernel.
  void start_collective(Lane& lane);
  void start_kernel(Lane& lane);
  void start_step(Lane& lane, Count items = 1);
  void dispatch(Lane& lane);
  void host_work(Lane& lane, const std::string& name, Seconds time) {
    overhead(lane, name, time, Cause::host);
  }

  /// Routes up to, but without, their delivery.
  Route memory_route(TierId tier, Bytes bytes, bool writes);
  Route host_route(const std::string& name, Bytes bytes, bool to_host = false);
  /// From one stage to another, as each chip of a tp group sends it.
  Route stage_route(const std::string& name, Bytes bytes, Count from, Count to);
  /// A chip's part of an all-to-all, as one message: what does not stay, to the group's farthest member.
  Route exchange_route(const std::string& name, Bytes bytes, Count from, CopyAxis group);
  ResourceId link(int axis);
  ResourceId channel(TierId tier, bool writes);

 private:
  void overhead(Lane& lane, const std::string& name, Seconds time, Cause cause);
  /// Replicas on one chip each get an equal share of a link, which keeps them symmetric.
  Resource replica_share(Resource link, std::string name) const;
  /// The least time in which an operator can collect its KV cache from off the chip.
  Seconds gathering(const Block& block, const Op& op) const;
  /// How long the products among `ops` take to write their outputs off the chip.
  Seconds epilogue(const Block& ops) const;
  Task update_off_chip(const Block& ops, TierId tier);

  Plan* plan_;
  Network network_;
  CostModel costs_;
  bool contended_;
  double slowdown_ = 1;  ///< Of every chip.
  std::map<std::string, ResourceId> resources_;
  std::map<std::string, TaskId> overheads_;
};

}  // namespace dfsim
