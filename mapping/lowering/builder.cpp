// A Machine's resources and overheads.
#include "mapping/lowering/builder.h"

#include <utility>

namespace dfsim {

Machine::Machine(Plan& plan, bool contended)
    : plan_(&plan),
      network_(plan.system(), plan.job->chips),
      costs_(plan.system(), plan.workload(), plan.layout.spatial),
      contended_(contended) {
  program().slow_chips = system().faults.slow_chips(plan.job->chips);
  program().slowdown = system().faults.slowdown;
}

void Machine::keep_chips_in_step() {
  if (!program().slow_chips.empty()) slowdown_ = program().slowdown;
  program().slow_chips.clear();
}

ResourceId Machine::resource(const Resource& description) {
  const auto [found, is_new] = resources_.try_emplace(description.name);
  if (is_new) found->second = program().add(description);
  return found->second;
}

Resource Machine::region(std::string name, Region region) const {
  const Count replicas = plan_->settings.replicas;
  return {.name = std::move(name),
          .ports = replicas,
          .per_replica = replicas > 1,
          .peak = system().pe.memory_bandwidth * region.pes(),
          .region = region};
}

ResourceId Machine::all_pes() {
  const Grid grid = system().pe.grid;
  return resource(region(system().pe.compute_unit + "s", {0, 0, grid.x, grid.y}));
}

Resource Machine::replica_share(Resource link, std::string name) const {
  link.name = std::move(name);
  link.ports = plan_->settings.replicas;
  link.per_replica = link.ports > 1;
  link.bandwidth = link.bandwidth * (1 / real(link.ports));
  link.peak = link.peak * (1 / real(link.ports));
  return link;
}

void Machine::overhead(Lane& lane, const std::string& name, Seconds time, Cause cause) {
  if (!time) return;
  const auto [task, is_new] = overheads_.try_emplace(name);
  if (is_new) {
    task->second = program().add(Task{
        .name = name,
        .kind = "overhead",
        .resource = resource(replica_share({.cause = cause}, cause == Cause::host ? "host" : "sequencer")),
        .time = TimeByCause::of(cause, to_ticks(time))});
  }
  lane.work(task->second);
}

void Machine::run_section(Lane& lane, RoutineId section) {
  overhead(lane, "section load", system().overhead.section, Cause::latency);
  lane.call(section);
}

void Machine::start_collective(Lane& lane) {
  overhead(lane, "collective start", system().overhead.collective, Cause::latency);
}
void Machine::start_kernel(Lane& lane) {
  overhead(lane, "kernel start", system().overhead.kernel, Cause::latency);
}
void Machine::start_step(Lane& lane, Count items) {
  const Workload& workload = plan_->workload();
  if (!workload.has_model()) return;
  overhead(lane, "step start", system().overhead.step, Cause::latency);
  if (workload.trains()) overhead(lane, "optimiser call", system().overhead.update, Cause::latency);
  const TierId weights = plan_->settings.place.weights;
  if (workload.trains() && weights != sram)
    overhead(lane, "wait for updated weights", system().tiers[weights].update_latency, Cause::latency);
  if (workload.decodes())
    overhead(lane, "sampling", system().overhead.sample * (plan_->slice.sequences * items), Cause::latency);
}
void Machine::dispatch(Lane& lane) {
  overhead(lane, "dispatch", system().host.dispatch, Cause::host);
}

}  // namespace dfsim
