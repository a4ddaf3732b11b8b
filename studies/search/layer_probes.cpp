#include "studies/search/layer_probes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/errors.h"
#include "mapping/passes/one_f_one_b.h"
#include "mapping/passes/passes.h"
#include "mapping/program/analysis.h"
#include "scenarios/workload_metrics.h"
#include "sim/simulate.h"

namespace dfsim {
namespace {

/// Whether a tp group's own links are the same in any large machine. A ring or mesh of no set size is not: it
/// closes, or changes shape, with the number of chips.
bool is_alike_in_all(const System& system, Count tp, Count chips) {
  constexpr Count large = 64;
  const Network network(system, chips);
  return chips > large && std::ranges::all_of(network.axes(), [&](const NetworkAxis& axis) {
           return tp == 1 || axis.level->size > 0 || axis.shape == NetworkAxis::Shape::switched ||
                  (axis.stride >= tp && axis.level->topology == Topology::ring);
         });
}

void add_whole_blocks(std::vector<double>& counts, const Graph& graph, const Stage& stage) {
  counts.resize(graph.blocks.size());
  for (const Segment& segment : stage.segments) {
    if (segment.from == Cut{} && segment.to == Cut{graph.blocks[segment.block].origins()})
      counts[segment.block] += real(segment.repeat);
  }
}

double dot(const std::vector<double>& counts, const std::vector<double>& seconds) {
  return std::inner_product(counts.begin(), counts.end(), seconds.begin(), 0.0);
}

}  // namespace

LayerProbes::Probe& LayerProbes::probe(const Parallelism& ways, std::string name,
                                       const std::function<std::optional<Settings>()>& settings_of) {
  const Count chips = ways.chips();
  const bool alike =
      is_alike_in_all(step_.system, step_.workload.experts() > 0 ? chips : ways.tp * ways.cp, chips);
  const Count pp = may_keep_weights_ ? ways.pp : 1;
  const auto [found, is_new] = probes_.try_emplace({alike ? 0 : chips, ways.tp, pp, std::move(name)});
  Probe& probe = found->second;
  const std::optional<Settings> given = is_new ? settings_of() : std::nullopt;
  if (!given) return probe;
  probe.chips = chips;
  probe.pp = pp;
  Settings& settings = probe.settings = *given;
  // Replicas that share their experts move in step, so the probe has them all.
  settings.dp = settings.ep / std::gcd(settings.ep, settings.tp * settings.cp);
  // FSDP only adds collectives around a block.
  probe.has_fsdp = std::exchange(settings.fsdp, 1) > 1;
  settings.pp = settings.virtual_stages = 1;
  settings.layers_per_stage.clear();
  settings.optimizer = OptimizerPlace::resident;
  settings.schedule = Schedule::one_f_one_b;
  if (settings.data_ways() == 1 || strategy_->layout.replicas_inside) build(probe);
  return probe;
}

/// One micro-batch on the first chips of the machine.
Job LayerProbes::job_of(const Probe& probe) const {
  Job job{step_.system, probe.chips,
          step_.workload.with(probe.settings.micro_batch_size * probe.settings.dp)};
  job.system.faults.listed_slow_chips.clear();
  job.system.faults.slow_chip_share = 0;
  return job;
}

Mapping LayerProbes::unsharded(const Probe& probe, const Job& job) {
  const Settings& settings = probe.settings;
  const Mapping empty{&job, settings, strategy_->layout};
  Mapping& built = unsharded_
                       .try_emplace({settings.micro_batch_size, settings.chunk_tokens, settings.replicas,
                                     settings.ep, empty.expert_axis().count, settings.recompute},
                                    empty)
                       .first->second;
  if (built.graph.runs.empty()) passes::build(built = empty);
  Mapping mapping = built;
  mapping.job = &job;
  mapping.settings = settings;
  return mapping;
}

void LayerProbes::build(Probe& probe) {
  const Job job = job_of(probe);
  Mapping mapping = unsharded(probe, job);
  passes::shard(mapping);
  probe.chunks_per_sequence = mapping.chunks_per_sequence;
  ProgramBuilder builder(mapping);
  Thread between;
  builder.hand_back_tokens(between);
  probe.between_steps = to_seconds(length_without_waits(builder.program(), between, {})).real();
  for (const Block& block : mapping.graph.blocks) {
    probe.seconds.push_back(hardware_bound(job.workload, {{block}, {{0}}}, job.system, 1).real());
    probe.footprints.push_back(footprint_of(footprints_of(mapping, block), {0, {}, {block.origins()}}));
  }
  if (graph_.runs.empty()) graph_ = std::move(mapping.graph);
}

/// Spare SRAM keeps at least what it does in any candidate, and takes no room from the kernels.
void LayerProbes::keep_most_on_chip(const Probe& probe, Mapping& mapping) {
  Bytes weights;
  for (const Graph::Run& run : mapping.graph.runs)
    weights += probe.footprints[run.block].stored[index_of(Role::weight)] * run.repeat;
  // The fullest chip of a pipeline holds at least an even share.
  mapping.residents = {{0, mapping.settings.weights_in, "weights", ceil_div(weights, probe.pp)}};
  passes::use_spare_sram(mapping);
  mapping.kept.total = {};
}

void LayerProbes::run(Probe& probe, Blocks blocks) {
  if (std::exchange(probe.has_run.at(index_of(blocks)), true) || probe.footprints.empty()) return;
  const Job job = job_of(probe);
  Mapping mapping{&job, probe.settings, strategy_->layout};
  for (const Pass& pass : strategy_->passes) {
    // All layers lie on one tp group here, whether they fit or not.
    if (pass.run == passes::account_memory) continue;
    if (pass.run == passes::build && &pass == strategy_->passes.data()) {
      mapping = unsharded(probe, job);
    } else {
      pass.run(mapping);
    }
  }
  if (mapping.kept.total || probe.settings.keeps_weights) keep_most_on_chip(probe, mapping);
  const std::vector<Count> instances = mapping.graph.instances();
  for (Stage& stage : mapping.stages) {
    std::erase_if(stage.segments, [&](const Segment& segment) {
      return (instances[segment.block] > 1) != (blocks == Blocks::repeated);
    });
    if (stage.segments.empty()) return;
  }
  // Only the candidate's own program has the right update, and that program is checked when it runs.
  for (Block& block : mapping.graph.blocks)
    std::erase_if(block.ops, [](const Op& op) { return op.phase == Phase::update; });
  ProgramBuilder builder(mapping);
  const StepRoutines step = strategy_->lower(builder);
  const Program program = std::move(builder).finish(step);
  std::vector<double> seconds(instances.size());
  for (const auto& [routine, ticks] : ticks_by_routine(program)) {
    if (const int block = program.routines[routine].block; block != none)
      seconds[block] += ticks / ticks_per_second / real(mapping.micro_batches() * instances[block]);
  }
  for (std::size_t block = 0; block < seconds.size(); ++block)
    probe.seconds[block] = std::max(probe.seconds[block], seconds[block]);
}

LayerProbes::Stages LayerProbes::count_blocks(const Mapping& mapping) {
  Stages stages;
  stages.of_chip.resize(mapping.settings.pp);
  for (const Stage& stage : mapping.stages)
    add_whole_blocks(stages.of_chip[stage.slot], mapping.graph, stage);
  for (Count slot = 0; slot < mapping.settings.pp; ++slot)
    add_whole_blocks(stages.of_first.emplace_back(), mapping.graph, mapping.stages[slot]);
  return stages;
}

const LayerProbes::Stages& LayerProbes::stages(Count pp, const Choices::Staging& staging) {
  // Millions of candidates come through here, so the key is not copied to look it up.
  const auto key = std::tie(pp, staging.virtual_stages, staging.layers_per_stage);
  if (const auto found = stages_.find(key); found != stages_.end()) return found->second;
  Stages& stages = stages_[key];
  Mapping mapping{.job = &step_, .layout = strategy_->layout, .batch_parts = 4 * pp, .graph = graph_};
  mapping.settings.pp = pp;
  mapping.settings.virtual_stages = staging.virtual_stages;
  mapping.settings.layers_per_stage = staging.layers_per_stage;
  try {
    passes::cut(mapping);
  } catch (const KeyError&) {
    return stages;
  }
  stages = count_blocks(mapping);
  const OneFOneBOrder order(mapping, 0);
  BlockCounts stashed;
  for (Count pass = 0; pass <= order.warm_up(); ++pass) {
    add_whole_blocks(stashed, graph_, mapping.stages[order.forward_stage(pass)]);
    stages.stashed.push_back(stashed);
  }
  return stages;
}

/// The first chip has the most micro-batches in flight, so it alone is looked at.
bool LayerProbes::overflows(const Probe& probe, const Stages& stages, Count data_ways,
                            const Choices::Staging& staging, Count batch_parts) const {
  // The probe's footprints are those of whole weights.
  if (probe.has_fsdp) return false;
  const Settings& settings = probe.settings;
  const BlockCounts& stashed =
      stages.stashed[std::min<std::size_t>(stages.stashed.size(),
                                           batch_parts * probe.chunks_per_sequence * staging.virtual_stages) -
                     1];
  const double state_share = std::array{1.0, 1 / real(data_ways), 0.0}.at(index_of(staging.optimizer));
  std::array<std::pair<TierId, double>, 3> needs{
      {{settings.weights_in, 0}, {settings.cache_in, 0}, {settings.activations_in, 0}}};
  for (std::size_t block = 0; block < stashed.size(); ++block) {
    const Footprint& each = probe.footprints[block];
    const auto held = [&](Role role) {
      return stages.of_chip[0][block] * each.stored[index_of(role)].real();
    };
    needs[0].second += held(Role::weight) + held(Role::gradient) + held(Role::optimizer) * state_share;
    needs[1].second += held(Role::cache) * real(batch_parts);
    needs[2].second += stashed[block] * each.stash.real();
  }
  return std::ranges::any_of(needs, [&](const auto& need) {
    double bytes = 0;
    for (const auto& [tier, more] : needs) bytes += tier == need.first ? more : 0;
    return bytes * (1 - 1e-9) > step_.system.capacity(need.first).real();
  });
}

double LayerProbes::least_time(const Probe& probe, const Stages& stages, Count micro_batches) const {
  double whole = 0;
  for (const Graph::Run& run : graph_.runs) whole += real(run.repeat) * probe.seconds[run.block];
  // No chip starts before the first micro-batch has come through those before it, and in training the last
  // gradient has to go back through them.
  double least = real(micro_batches) * whole / real(stages.of_chip.size());
  double lead = 0;
  double busy = 0;
  for (std::size_t slot = 0; slot < stages.of_chip.size(); ++slot) {
    busy = real(micro_batches) * dot(stages.of_chip[slot], probe.seconds);
    least = std::max(least, lead + busy);
    lead += dot(stages.of_first[slot], probe.seconds);
  }
  // A round of decoding is timed at the last stage, which sees each micro-batch after its way through all.
  if (step_.workload.decodes()) least = busy + real(micro_batches - 1) * probe.between_steps;
  return std::max(whole, least) + probe.between_steps;
}

double LayerProbes::least_time(const Probe& probe, const Parallelism& ways, const Choices::Staging& staging) {
  if (probe.footprints.empty()) return 0;
  const Count batch_parts =
      ceil_div(ceil_div(step_.workload.samples(), ways.dp), probe.settings.micro_batch_size);
  const Count micro_batches = batch_parts * probe.chunks_per_sequence;
  if (staging.virtual_stages > 1 && micro_batches % ways.pp != 0) return INFINITY;
  const Stages& cut = stages(ways.pp, staging);
  if (cut.of_chip.empty() || overflows(probe, cut, ways.data_ways(), staging, batch_parts)) return INFINITY;
  return least_time(probe, cut, micro_batches);
}

double LayerProbes::least_time(const Probe& probe, const Mapping& mapping) const {
  if (probe.footprints.size() != mapping.graph.blocks.size()) return 0;
  return least_time(probe, count_blocks(mapping), mapping.batch_parts * probe.chunks_per_sequence);
}

}  // namespace dfsim
