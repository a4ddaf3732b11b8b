#include "scenarios/studies/search/pipeline_bound.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "arch/network.h"
#include "base/errors.h"

#include "mapping/lowering/builder.h"
#include "mapping/passes/memory.h"
#include "mapping/passes/one_f_one_b.h"
#include "mapping/passes/passes.h"
#include "mapping/program/analysis.h"
#include "scenarios/result_json.h"
#include "scenarios/studies/workers.h"
#include "scenarios/workload_metrics.h"
#include "sim/simulate.h"

namespace dfsim {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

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

/// The least time in which each chip of a group can take in what the others hold of a buffer.
double exchange_time(double bytes, Count ways, Count stride, const System& system, Count chips) {
  if (ways == 1) return 0;
  const Network network(system, chips);
  double bandwidth = 0;
  for (const NetworkAxis& axis : network.axes()) {
    const bool joins_group = stride % (axis.stride * axis.size) != 0;
    const Count links = axis.shape == NetworkAxis::Shape::switched ? 1 : axis.ports();
    if (joins_group) bandwidth += axis.level->bandwidth.real() * real(links);
  }
  return bytes * real(ways - 1) / real(ways) / bandwidth;
}

/// What a block of a sharded graph takes at the peaks of a chip and its links.
double time_at_peak(const Plan& plan, const Block& block) {
  double exchanged = 0;
  for (const Op& op : block.ops) {
    if (op.kind != OpKind::collective || op.phase == Phase::update ||
        op.collective == Collective::all_to_all || op.collective == Collective::broadcast)
      continue;
    exchanged += size_of(op.elements, block.tensors[op.reads[0].tensor].format).real() *
                 (op.collective == Collective::all_reduce ? 2 : 1);
  }
  Graph alone;
  alone.blocks = {block};
  alone.runs = {{0, 1}};
  return hardware_bound(plan.workload(), alone, plan.system(), 1).real() +
         exchange_time(exchanged, plan.settings.tp, 1, plan.system(), plan.job->chips);
}

void add_whole_blocks(std::vector<double>& counts, const Graph& graph, const Stage& stage) {
  counts.resize(graph.blocks.size());
  for (const Segment& segment : stage.segments) {
    if (segment.from == Cut{} && segment.to == Cut{graph.blocks[segment.block].origins()})
      counts[segment.block] += real(segment.repeat);
  }
}

template <class Figure>
double sum(const std::vector<double>& counts, const std::vector<PipelineBound::Item::Block>& blocks,
           Figure figure) {
  double total = 0;
  for (std::size_t block = 0; block < blocks.size(); ++block)
    total += counts[block] * std::invoke(figure, blocks[block]);
  return total;
}

}  // namespace

PipelineBound::Item& PipelineBound::item(const Division& division, const Choices& choices,
                                         std::size_t index) {
  return item_named(
      division, choices.name_of_item(index, step_.workload.decodes()), [&]() -> std::optional<Keys> {
        const Layout& layout = strategy_->layout;
        if (layout.grain != Layout::Grain::layer || layout.ends_apart) return std::nullopt;
        std::optional<Keys> keys = choices.keys_of_item(index, step_.workload.decodes());
        const bool alternates = keys && read_settings(*keys, step_.system).schedule == Schedule::one_f_one_b;
        return alternates ? keys : std::nullopt;
      });
}

PipelineBound::Item& PipelineBound::item_named(const Division& division, std::string name,
                                               const std::function<std::optional<Keys>()>& keys_of) {
  const Count chips = division.chips();
  const auto [found, is_new] = items_.try_emplace(
      {is_alike_in_all(step_.system, step_.workload.model.experts ? chips : division.tp, chips) ? 0 : chips,
       division.tp, std::move(name)});
  Item& item = found->second;
  if (!is_new) return item;
  const std::optional<Keys> keys = keys_of();
  if (!keys) return item;
  item.chips = chips;
  Settings& settings = item.settings = read_settings(*keys, step_.system);
  // Replicas that share their experts move in step, so they are played together.
  settings.dp = settings.ep / std::gcd(settings.ep, settings.tp);
  settings.pp = settings.virtual_stages = 1;
  settings.layers_per_stage.clear();
  settings.optimizer = OptimizerPlace::resident;
  settings.schedule = Schedule::one_f_one_b;

  const bool stays_put = settings.dp == 1 || strategy_->layout.replicas_inside;
  try {
    if (settings.replicas == 1 && stays_put) weigh(item);
  } catch (const InputError&) {
    // The candidates themselves will say what is wrong.
  }
  return item;
}

/// One item on the first chips of the machine.
Job PipelineBound::job_of(const Item& item) const {
  Job job = step_;
  job.chips = item.chips;
  job.workload.batch = item.settings.micro_batch * item.settings.dp;
  job.system.faults.listed_slow_chips.clear();
  job.system.faults.slow_chip_share = 0;
  return job;
}

void PipelineBound::weigh(Item& item) {
  const Job job = job_of(item);
  Plan plan{.job = &job, .settings = item.settings, .layout = strategy_->layout};
  passes::build(plan);
  passes::shard(plan);
  item.chunks = plan.chunks;
  Lane start;
  Machine(plan).start_step(start);
  item.step_overhead = real(length_without_waits(plan.program, start, {})) / ticks_per_second;
  for (const Block& block : plan.graph.blocks) {
    Item::Block& total = item.blocks.emplace_back();
    total.seconds = time_at_peak(plan, block);
    for (const Needs& needs : needs_of(plan, block)) {
      for (std::size_t role = 0; role < total.stored.size(); ++role)
        total.stored.at(role) += needs.stored.at(role).real();
      total.stash += needs.stash.real();
    }
  }
  // At this level a section may span layers, so a layer has no time of its own.
  item.playable = item.settings.level != Level::o3;
  if (graph_.runs.empty()) graph_ = std::move(plan.graph);
}

void PipelineBound::want(Item& item) {
  if (std::ranges::count(wanted_, &item) == 0) wanted_.push_back(&item);
}

void PipelineBound::play_wanted(int workers) {
  const std::vector<Item*> items = std::exchange(wanted_, {});
  const std::vector<std::string> lines = map_in_workers(items.size(), workers, [&](std::size_t index) {
    return Json(seconds_of_blocks(*items[index])).dump();
  });
  for (std::size_t index = 0; index < items.size(); ++index) {
    const std::vector<double> seconds = Json::parse(lines[index]);
    Item& item = *items[index];
    item.playable = false;
    for (std::size_t block = 0; block < seconds.size(); ++block)
      item.blocks[block].seconds = std::max(item.blocks[block].seconds, seconds[block]);
  }
}

std::vector<double> PipelineBound::seconds_of_blocks(const Item& item) const {
  std::vector<double> seconds(item.blocks.size());
  const Job job = job_of(item);
  // All layers lie on one tp group here, whether they fit or not.
  Strategy roomy = *strategy_;
  std::erase_if(roomy.deciding, [](const Pass& pass) { return pass.run == passes::account_memory; });
  try {
    Plan plan = decide(job, roomy, item.settings);
    lower(plan, *strategy_);
    const Outcome outcome = simulate(plan.program);
    for (std::size_t index = 0; index < item.blocks.size(); ++index) {
      const Block& block = plan.graph.blocks[index];
      if (std::ranges::count(plan.graph.blocks, block.name, &Block::name) > 1) continue;
      const double passes =
          real(plan.items()) * plan.graph.total([&](const Block& other) { return real(&other == &block); });
      for (const auto& [routine, ticks] : outcome.routine_ticks) {
        for (const Phase phase : {Phase::forward, Phase::backward}) {
          if (plan.program.routines[routine].name == fmt::format("{} {}", block.name, name_of(phase)))
            seconds[index] += ticks / ticks_per_second / passes;
        }
      }
    }
  } catch (const std::runtime_error&) {
    // The blocks then keep their times at peak, and the candidates themselves will say what is wrong.
  }
  return seconds;
}

PipelineBound::Stages PipelineBound::count_blocks(const Plan& plan) {
  Stages stages;
  stages.of_chip.resize(plan.settings.pp);
  for (const Stage& stage : plan.stages) add_whole_blocks(stages.of_chip[stage.slot], plan.graph, stage);
  for (Count slot = 0; slot < plan.settings.pp; ++slot)
    add_whole_blocks(stages.of_first.emplace_back(), plan.graph, plan.stages[slot]);
  return stages;
}

const PipelineBound::Stages& PipelineBound::stages(Count pp, const Choices::Staging& staging) {
  const auto [found, is_new] = stages_.try_emplace({pp, staging.virtual_stages, staging.layers_per_stage});
  Stages& stages = found->second;
  if (!is_new) return stages;
  Plan plan{.job = &step_,
            .settings = {.pp = pp,
                         .virtual_stages = staging.virtual_stages,
                         .layers_per_stage = staging.layers_per_stage},
            .layout = strategy_->layout,
            .micro_batches = 4 * pp,
            .graph = graph_};
  try {
    passes::cut(plan);
  } catch (const InputError&) {
    return stages;
  }
  stages = count_blocks(plan);
  const Alternation order(plan, 0);
  Counts stashed;
  for (Count pass = 0; pass <= order.warm_up(); ++pass) {
    add_whole_blocks(stashed, plan.graph, plan.stages[order.forward_stage(pass)]);
    stages.stashed.push_back(stashed);
  }
  return stages;
}

/// The first chip has the most items in flight, so it alone is looked at.
bool PipelineBound::overflows(const Item& item, const Stages& stages, const Division& division,
                              const Choices::Staging& staging, Count micro_batches) const {
  const Placement& place = item.settings.place;
  const auto stored = [&](Role role) {
    return sum(stages.of_chip[0], item.blocks,
               [&](const Item::Block& block) { return block.stored.at(index_of(role)); });
  };
  const std::size_t passes =
      std::min<std::size_t>(stages.stashed.size(), micro_batches * item.chunks * staging.virtual_stages);
  const std::array state_share{1.0, 1 / real(division.dp), 0.0};
  const std::array<std::pair<TierId, double>, 3> needs{
      {{place.weights, stored(Role::weight) + stored(Role::gradient) +
                           stored(Role::optimizer) * state_share.at(index_of(staging.optimizer))},
       {place.kv, stored(Role::cache) * real(micro_batches)},
       {place.activations, sum(stages.stashed[passes - 1], item.blocks, &Item::Block::stash)}}};
  return std::ranges::any_of(needs, [&](const auto& need) {
    double bytes = 0;
    for (const auto& [tier, more] : needs) bytes += tier == need.first ? more : 0;
    return bytes * (1 - 1e-9) > step_.system.capacity(need.first).real();
  });
}

/// After the last item, replicas sum their gradients, and spread either the sums or the new weights.
double PipelineBound::gradient_time(const Item& item, const Stages& stages, const Division& division) const {
  const TierId home = item.settings.place.weights;
  const bool summed_by_memory = home != sram && step_.system.tiers[home].update_bandwidth;
  if (!step_.workload.trains() || step_.workload.model.experts || summed_by_memory) return 0;
  double most = 0;
  for (const Counts& counts : stages.of_chip) {
    most = std::max(most, sum(counts, item.blocks, [](const Item::Block& block) {
                      const double gradients = block.stored[index_of(Role::gradient)];
                      return gradients + std::min(gradients, block.stored[index_of(Role::weight)]);
                    }));
  }
  const Count stride = division.tp * (strategy_->layout.replicas_inside ? 1 : division.pp);
  return exchange_time(most, division.dp, stride, step_.system, division.chips());
}

double PipelineBound::pipeline_time(const Item& item, const Stages& stages, Count items) const {
  double one_item = 0;
  for (const Graph::Run& run : graph_.runs) one_item += real(run.repeat) * item.blocks[run.block].seconds;
  // No chip starts before the first item has come through those before it, and in training the last gradient
  // has to go back through them.
  double least = real(items) * one_item / real(stages.of_chip.size());
  double lead = 0;
  double busy = 0;
  for (std::size_t slot = 0; slot < stages.of_chip.size(); ++slot) {
    busy = real(items) * sum(stages.of_chip[slot], item.blocks, &Item::Block::seconds);
    least = std::max(least, lead + busy);
    lead += sum(stages.of_first[slot], item.blocks, &Item::Block::seconds);
  }
  // A round of decoding is timed at the last stage, which sees all items, each after its way through all
  // stages.
  if (step_.workload.decodes())
    return std::max(one_item + item.step_overhead, busy + real(items) * item.step_overhead);
  return std::max(one_item, least) + item.step_overhead;
}

double PipelineBound::least_time(const Item& item, const Division& division,
                                 const Choices::Staging& staging) {
  if (item.blocks.empty()) return 0;
  const Count micro_batches =
      ceil_div(ceil_div(step_.workload.batch, division.dp), item.settings.micro_batch);
  const Count items = micro_batches * item.chunks;
  if (staging.virtual_stages > 1 && items % division.pp != 0) return never;
  const Stages& cut = stages(division.pp, staging);
  if (cut.of_chip.empty()) return never;
  if (overflows(item, cut, division, staging, micro_batches)) return never;
  return pipeline_time(item, cut, items) + gradient_time(item, cut, division);
}

PipelineBound::Item& PipelineBound::item(const Division& division, const Choice& choice) {
  constexpr auto of_staging = name_list("mapping.dp", "mapping.pp", "mapping.virtual_stages",
                                        "mapping.layers_per_stage", "mapping.optimizer", "mapping.schedule");
  std::string name;
  for (const Entry& entry : choice.keys) {
    const bool matters = std::ranges::count(of_staging, entry.key) == 0 &&
                         (entry.key != "mapping.chunk" || !step_.workload.decodes());
    if (matters) name += fmt::format("{}={} ", entry.key, entry.text);
  }
  return item_named(division, std::move(name), [&] { return choice.keys; });
}

double PipelineBound::least_time(const Item& item, const Division& division, const Choice& choice) const {
  if (item.blocks.size() != choice.plan.graph.blocks.size()) return 0;
  const Stages cut = count_blocks(choice.plan);
  return pipeline_time(item, cut, choice.plan.micro_batches * item.chunks) +
         gradient_time(item, cut, division);
}

}  // namespace dfsim
