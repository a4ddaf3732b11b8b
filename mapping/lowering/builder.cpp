// A ProgramBuilder's resources, its fixed costs, and the step around a strategy's routines.
#include "mapping/lowering/builder.h"

#include <utility>

#include "base/errors.h"
#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

constexpr std::string_view sampling = "sampling";

}  // namespace

ProgramBuilder::ProgramBuilder(const Mapping& mapping)
    : mapping_(&mapping),
      program_{.residents = mapping.residents,
               .slow_chips = system().faults.slow_chips(mapping.job->chips),
               .slowdown = system().faults.slowdown},
      network_(system(), mapping.job->chips),
      costs_(system(), mapping.workload()) {
  // Replicas that meet in every layer all keep the slowest one's pace, and so many would be slow to tell
  // apart.
  constexpr Count many_replicas = 128;
  if (mapping.coupled_axis().count > many_replicas) keep_chips_in_step();
}

void ProgramBuilder::keep_chips_in_step() {
  if (!program_.slow_chips.empty()) slowdown_ = program_.slowdown;
  program_.slow_chips.clear();
}

std::int32_t ProgramBuilder::add(TrafficGenerator generator) {
  program_.generators.push_back(std::move(generator));
  return static_cast<std::int32_t>(program_.generators.size()) - 1;
}

ResourceId ProgramBuilder::resource(const Resource& description) {
  const auto [found, is_new] = resources_.try_emplace(description.name);
  if (is_new) found->second = add(description);
  return found->second;
}

Resource ProgramBuilder::pe_group(std::string name, Region region) const {
  const Count replicas = mapping_->settings.replicas;
  return {.name = std::move(name),
          .ports = replicas,
          .per_replica = replicas > 1,
          .peak = system().pe.memory_bandwidth * region.pes(),
          .region = region};
}

Resource ProgramBuilder::replica_share(Resource link, std::string name) const {
  link.name = std::move(name);
  link.ports = mapping_->settings.replicas;
  link.per_replica = link.ports > 1;
  link.bandwidth = link.bandwidth * (1 / real(link.ports));
  link.peak = link.peak * (1 / real(link.ports));
  return link;
}

void ProgramBuilder::overhead(Thread& thread, const std::string& name, Seconds time, Cause cause) {
  if (!time) return;
  const auto [task, is_new] = overheads_.try_emplace({name, to_ticks(time)});
  if (is_new) {
    TimeByCause taken = TimeByCause::of(cause, to_ticks(time));
    (name == sampling ? taken.sampling : taken.launches) = taken[Cause::latency];
    task->second = program_.add(Task{
        .name = name,
        .kind = "overhead",
        .resource = resource(replica_share({.cause = cause}, cause == Cause::host ? "host" : "sequencer")),
        .time = taken});
  }
  thread.work(task->second);
}

void ProgramBuilder::start_collective(Thread& thread) {
  overhead(thread, "collective start", system().overhead.collective);
}

void ProgramBuilder::start_kernel(Thread& thread) {
  overhead(thread, "kernel start", system().overhead.kernel);
}

void ProgramBuilder::start_exchange(Thread& thread, ResourceId pes) {
  if (const Seconds time = system().software.kernels.exchange_time) {
    thread.work(program_.add(Task{.name = "exchange start",
                                  .kind = "overhead",
                                  .resource = pes,
                                  .time = TimeByCause::of(Cause::latency, to_ticks(time * slowdown_)),
                                  .pes = 1}));
  }
}

void ProgramBuilder::meet_at_barrier(Thread& thread) {
  overhead(thread, "barrier", system().noc.barrier);
}

void ProgramBuilder::lay_out_input(Thread& thread) {
  overhead(thread, "lay out an input", system().overhead.layout);
}

void ProgramBuilder::dispatch(Thread& thread) {
  overhead(thread, "dispatch", system().host.dispatch, Cause::host);
}

void ProgramBuilder::compile(Thread& thread, Count kernels) {
  overhead(thread, "compile tiling", system().host.compile_tiling, Cause::host);
  overhead(thread, "compile kernels", system().host.compile_kernel * kernels, Cause::host);
}

void ProgramBuilder::prepare_input(Thread& thread, Bytes bytes) {
  overhead(thread, "prepare an input", bytes / system().host.input_rate, Cause::host);
}

void ProgramBuilder::lend_pes(Thread& thread, Seconds collectives) {
  overhead(thread, "PEs lent to a collective", collectives * system().software.overlap.pe_share,
           Cause::network);
}

void ProgramBuilder::run_section(Thread& thread, RoutineId section) {
  overhead(thread, "section load", system().overhead.section);
  thread.call(section);
}

void ProgramBuilder::hand_back_tokens(Thread& thread, Count micro_batches) {
  hands_back_tokens_ = true;
  start_step(thread, micro_batches);
}

void ProgramBuilder::start_step(Thread& thread, Count micro_batches) {
  const Workload& workload = mapping_->workload();
  const auto* step = workload.as<Transformer>();
  if (step == nullptr || step->only) return;
  overhead(thread, "step start", system().overhead.step);
  if (!workload.trains() && step->batch.decoding() < step->batch.sequences())
    overhead(thread, "prompt set-up", system().overhead.prompt);
  if (workload.trains()) overhead(thread, "optimiser call", system().overhead.update);
  if (const TierId weights = mapping_->settings.weights_in; workload.trains() && weights != sram)
    overhead(thread, "wait for updated weights", system().tiers[weights].update_latency);
  const Count sampled = step->batch.share(mapping_->micro_batch.sequences).decoding() * micro_batches;
  overhead(thread, std::string(sampling), system().overhead.sample * sampled);
  if (const Bandwidth rate = system().host.readback_rate;
      rate && !workload.trains() && !workload.model()->encoder) {
    const Count sequences = std::min(mapping_->micro_batch.sequences * micro_batches * mapping_->settings.dp,
                                     step->batch.sequences());
    // A prompt's last token comes with the other rows of its tile.
    const Count rows = sequences * (step->batch.decoding() > 0 ? 1 : system().pe.tile.m);
    overhead(thread, "read logits back", size_of(Wide{rows} * workload.model()->vocab, Format::bf16) / rate,
             Cause::host);
  }
}

/// Each replica's input workers on the host prepare the next batch meanwhile, and the slower of the two sets
/// the pace.
RoutineId ProgramBuilder::beside_input(RoutineId step) {
  const Workload& workload = mapping_->workload();
  const auto* transformer = workload.as<Transformer>();
  if (transformer == nullptr || !workload.is_whole_network()) return step;
  const bool evaluates = !workload.decodes() && transformer->batch.groups.front().scored > 1;
  if (!workload.trains() && !evaluates) return step;
  const Host& host = system().host;
  const Seconds loading = (host.load_time * workload.trains() + host.token_load_time * workload.tokens()) *
                          ceil_div(workload.samples(), mapping_->settings.dp * mapping_->settings.replicas);
  if (!loading) return step;
  Routine both{.name = "step and input", .threads = {{"chips"}}};
  if (mapping_->settings.enables("overlap-input")) both.threads.push_back({"input workers"});
  both.threads.back().work(
      program_.add(Task{.name = "load the next batch",
                        .kind = "overhead",
                        .resource = resource({.name = "input workers", .cause = Cause::host}),
                        .time = TimeByCause::of(Cause::host, to_ticks(loading))}));
  both.threads.front().call(step);
  return add(std::move(both));
}

Program ProgramBuilder::finish(const StepRoutines& step) && {
  const bool decodes = mapping_->workload().decodes();
  if (decodes && !hands_back_tokens_) throw RunError("the decode step never hands back its tokens");
  const auto step_around = [&](RoutineId body) {
    Thread thread{"step"};
    if (!decodes) start_step(thread, mapping_->batch_parts);
    thread.call(body);
    if (step.update != none) thread.call(step.update);
    return add(Routine{.name = "step", .threads = {thread}});
  };
  program_.main = step.body;
  if (step.path != none) program_.path = step_around(step.path);
  if (step.path != none || mapping_->workload().has_layers())
    program_.main = beside_input(step_around(step.body));
  if (step.prologue != none) {
    Thread thread{"call from the host"};
    thread.call(step.prologue);
    thread.call(program_.main);
    program_.main = add(Routine{.name = thread.name, .threads = {thread}});
  }
  program_.update = step.update;
  program_.rounds = step.rounds;
  program_.sections = step.sections;
  return std::move(program_);
}

}  // namespace dfsim
