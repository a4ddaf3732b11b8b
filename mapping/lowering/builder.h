#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/network.h"
#include "mapping/cost/memory_traffic.h"
#include "mapping/lowering/route_regions.h"
#include "mapping/program/route.h"

namespace dfsim {

/// Operators that stay configured on a group of PEs, and so need no launch.
struct PlacedOps {
  const Block* block;
  std::vector<const Op*> ops;
  Count pes = 1;
  /// The PEs have equal shares, so a slow one sets the pace. By default any of the chip's may be among them.
  std::optional<bool> has_slow_pe;
  bool experts_apart = false;  ///< Each expert has an equal share of the PEs, and lends it to none.
  MemoryTraffic traffic;       ///< What they move themselves, without a thread that loads or stores for them.
  Count slices = 1;            ///< The task is one of so many equal parts.
  Count instructions = 0;      ///< The vector instructions that each PE starts, where a strategy counts them.
  double section_tokens = 0;   ///< The tokens that enter a section with each part.
  std::optional<double> model_flops;  ///< Where the operators are a padded piece of the graph's own.
  bool by_token = false;  ///< Each slice is a token, which reads all the stored operands and crosses the PEs.
};

/// What a strategy has lowered a mapping to. The builder puts the costs of a step around it.
struct StepRoutines {
  RoutineId body = none;      ///< All micro-batches.
  RoutineId path = none;      ///< A single one. Without it, `body` is the whole program.
  RoutineId update = none;    ///< What follows them in training.
  RoutineId prologue = none;  ///< What precedes the step.
  Count rounds = 1;           ///< See Program::rounds.
  Count sections = 0;
};

/// Turns what a strategy has decided into the primitives of a Program. It alone makes tasks and writes their
/// times, so every strategy pays the same costs of the machine.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(const Mapping& mapping);

  /// SimGrid shares links and memory channels fairly while their users are few. This makes them queues, for a
  /// strategy whose users are too many, or whose schedule fixes their order.
  void queue_on_links() { queues_on_links_ = true; }
  /// For a fixed schedule, which runs every chip at the pace of the slowest.
  void keep_chips_in_step();

  const Mapping& mapping() const { return *mapping_; }
  const Program& program() const { return program_; }
  const System& system() const { return mapping_->system(); }
  const Network& network() const { return network_; }
  const CostModel& costs() const { return costs_; }

  RoutineId add(Routine routine) { return program_.add(std::move(routine)); }
  TransferId add(Transfer transfer) { return program_.add(std::move(transfer)); }
  ResourceId add(Resource resource) { return program_.add(std::move(resource)); }
  void add(Resident resident) { program_.residents.push_back(std::move(resident)); }
  std::int32_t add(TrafficGenerator generator);
  /// Lets a transfer stand for so many alike, which run beside it on links of their own.
  void stand_for(TransferId transfer, Count copies) { program_.transfers[transfer].copies = copies; }
  /// A resource that is made the first time that its name is asked for.
  ResourceId resource(const Resource& description);
  Resource pe_group(std::string name, Region region) const;
  ResourceId all_pes();

  /// Operators that are launched together on all PEs. Operands that lie off chip stream in and out. Kernels
  /// that
  /// follow one another hand on `prefetched`: the weights that have arrived while the memory was idle.
  TaskId kernel(const Block& ops, double* prefetched = nullptr);
  /// Adds such a kernel to a thread. On a bulk-synchronous chip it is supersteps of barrier, exchange and
  /// compute.
  void launch(Thread& thread, const Block& ops, double* prefetched);
  /// The same on a fixed schedule, which cannot wait for memory and so sets its time aside. `operands` holds
  /// the chip's memory while `work` holds all PEs, or the given `unit`.
  struct ScheduledKernel {
    TaskId work;
    TaskId operands;
  };
  ScheduledKernel scheduled_kernel(const Block& ops, std::optional<ResourceId> unit, double* prefetched);
  TaskId placed(const PlacedOps& work, ResourceId pes, std::string name = "");
  /// Each of so many PEs adds up so many bytes that it has received.
  TaskId sum(Bytes bytes, Count pes);
  /// A task like another, on an equal group of PEs.
  TaskId alike(TaskId task, ResourceId pes, std::string name = "");

  /// The task's operands include so many bytes that were read from `tier` while it idled.
  void read_ahead(TaskId task, TierId tier, double bytes);

  /// Each of these adds a fixed cost of the machine to a thread.
  void start_collective(Thread& thread);
  void start_kernel(Thread& thread);
  void start_exchange(Thread& thread, ResourceId pes);
  void meet_at_barrier(Thread& thread);
  void lay_out_input(Thread& thread);
  void dispatch(Thread& thread);
  void compile(Thread& thread, Count kernels);
  void prepare_input(Thread& thread, Bytes bytes);
  /// The time that computation loses to the PEs which run a routine of collectives beside it.
  void lend_pes(Thread& thread, Seconds collectives);
  /// The loading of a section, and then the section itself.
  void run_section(Thread& thread, RoutineId section);
  /// What the machine does between two decode steps of so many micro-batches.
  void hand_back_tokens(Thread& thread, Count micro_batches = 1);

  /// Routes up to, but without, their delivery.
  Route memory_route(TierId tier, Bytes bytes, bool writes);
  Route host_route(const std::string& name, Bytes bytes, bool to_host = false);
  /// From one stage to another, as each chip of a tp group sends it.
  Route stage_route(const std::string& name, Bytes bytes, Count from, Count to);
  /// A chip's part of an all-to-all, as one message: what does not stay, to the group's farthest member.
  Route exchange_route(const std::string& name, Bytes bytes, Count from, CopyAxis group);
  /// Over NoC links of which it has a fixed share. Each of `copies` on the chip has such links of its own.
  Route noc_route(const std::string& name, Bytes bytes, const RegionRoute& links, Count copies);
  ResourceId link(int axis);

  Program finish(const StepRoutines& step) &&;

 private:
  void overhead(Thread& thread, const std::string& name, Seconds time, Cause cause = Cause::latency);
  void start_step(Thread& thread, Count micro_batches);
  RoutineId beside_input(RoutineId step);
  /// Replicas on one chip each get an equal share of a link, which keeps them symmetric.
  Resource replica_share(Resource link, std::string name) const;
  ResourceId channel(TierId tier, bool writes);

  /// With `exchanges`, the task leaves out the time on the NoC and at barriers, and adds it there.
  Task compute(const PlacedOps& work, Seconds crossing = {}, Seconds* arithmetic = nullptr,
               OpCost* exchanges = nullptr) const;
  Task launched(const Block& ops, double* prefetched, OpCost* exchanges = nullptr);
  void add_passes_before(Task& task, const Block& ops);
  void prefetch(Task& task, const Block& ops, MemoryTraffic& traffic, double& prefetched);
  void limit_power(Task& task, const MemoryTraffic& traffic, double share_of_chip) const;
  void add_streams(Task& task, const MemoryTraffic& traffic);

  const Mapping* mapping_;
  Program program_;
  Network network_;
  CostModel costs_;
  bool queues_on_links_ = false;
  bool hands_back_tokens_ = false;
  double slowdown_ = 1;  ///< Of every chip.
  std::map<std::string, ResourceId> resources_;
  std::map<std::pair<std::string, Ticks>, TaskId> overheads_;
};

}  // namespace dfsim
