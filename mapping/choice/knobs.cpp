#include "mapping/choice/knobs.h"

#include <algorithm>
#include <numeric>

namespace dfsim {
namespace {

std::vector<std::string> memories(const System& system, bool on_chip_first) {
  std::vector<std::string> names;
  for (const MemoryTier& tier : system.tiers) {
    if (tier.automatic) names.push_back(tier.name);
  }
  if (on_chip_first || names.empty()) names.insert(names.begin(), "sram");
  return names;
}

Knob micro_batch(const Job& job, const Settings& settings, const Habits& habits) {
  const Count batch = ceil_div(job.workload.batch, settings.dp * settings.replicas);
  // A decoding pipeline is full with one item a stage. Other pipelines fill and drain, which four amortise.
  const bool circulates = job.workload.decodes() || job.workload.kind == WorkloadKind::generate;
  const Count items = settings.pp == 1 ? 1 : settings.pp * (circulates ? 1 : 4);
  Knob knob{"micro_batch", piece_sizes(batch, habits.micro_batch > 0
                                                  ? habits.micro_batch
                                                  : std::min(ceil_div(batch, items), most_in_a_micro_batch))};
  if (settings.virtual_stages > 1) {
    std::erase_if(knob.values, [&](const std::string& size) {
      return size != "1" && ceil_div(batch, std::stoll(size)) % settings.pp != 0;
    });
  }
  return knob;
}

/// Dividing each expert over the tp group keeps all its chips at work on any batch. Only going beyond that
/// group saves memory.
Knob expert_ways(const Experts& experts, const Settings& settings) {
  Knob knob{"ep"};
  Count replicas = 0;
  for (const Count ways : divisors(settings.dp * settings.tp)) {
    const Count across = ways / std::gcd(ways, settings.tp);
    if (ways > experts.count || across <= replicas) continue;
    knob.values.push_back(std::to_string(ways));
    replicas = across;
  }
  return knob;
}

}  // namespace

std::vector<Count> divisors(Count number) {
  std::vector<Count> all;
  for (Count divisor = 1; divisor * divisor <= number; ++divisor) {
    if (number % divisor != 0) continue;
    all.push_back(divisor);
    if (divisor * divisor != number) all.push_back(number / divisor);
  }
  std::ranges::sort(all);
  return all;
}

std::vector<std::string> piece_sizes(Count whole, Count largest) {
  const std::vector<Count> exact = divisors(whole);
  std::vector<std::string> sizes;
  for (Count target = std::min(whole, largest); target >= 1;) {
    const Count fewest = ceil_div(whole, target);
    const Count pieces = *std::ranges::lower_bound(exact, fewest);
    const Count size = ceil_div(whole, 2 * (pieces - 1) < 3 * fewest ? pieces : fewest);
    sizes.push_back(std::to_string(size));
    target = size * 3 / 4;
  }
  return sizes;
}

std::vector<Knob> usual_knobs(const Job& job, const Settings& settings, const Habits& habits) {
  const Workload& workload = job.workload;
  std::vector<Knob> knobs{{"place.weights", memories(job.system, habits.weights_on_chip)}};
  if (workload.cache_tokens > 0) knobs.push_back({"place.kv", memories(job.system, habits.weights_on_chip)});
  knobs.push_back({"place.activations", memories(job.system, habits.activations_on_chip)});
  knobs.push_back({"algorithm"});
  knobs.push_back({"chunks"});
  if (workload.kind == WorkloadKind::stencil) knobs.push_back(micro_batch(job, settings, habits));
  if (!workload.has_layers()) return knobs;
  knobs.push_back({"layers_per_stage"});
  if (workload.has_model()) knobs.push_back({"sequence_parallel"});
  if (workload.model.experts) knobs.push_back(expert_ways(workload.model.experts, settings));
  if (workload.trains()) {
    Knob optimizer{"optimizer", {"resident"}};
    if (settings.dp > 1) optimizer.values.emplace_back("sharded");
    if (!job.system.tiers.empty()) optimizer.values.emplace_back("off-chip");
    knobs.push_back(std::move(optimizer));
    knobs.push_back({"recompute"});
    for (const Recompute recompute : habits.recompute) knobs.back().values.emplace_back(name_of(recompute));
    knobs.push_back({"virtual_stages"});
    knobs.push_back({"schedule"});
    if (settings.pp > 1) knobs.back().values.emplace_back(name_of(habits.schedule));
  }
  knobs.push_back(micro_batch(job, settings, habits));
  const bool prefills = workload.kind == WorkloadKind::prefill || workload.kind == WorkloadKind::generate;
  if (prefills && !workload.model.encoder) {
    knobs.push_back(
        {"chunk", piece_sizes(workload.seq_len, habits.chunk > 0 ? habits.chunk : workload.seq_len)});
  }
  return knobs;
}

void set_knob(std::vector<Knob>& knobs, Knob knob) {
  const auto found = std::ranges::find(knobs, knob.key, &Knob::key);
  if (found == knobs.end()) {
    knobs.push_back(std::move(knob));
  } else {
    *found = std::move(knob);
  }
}

void drop_knobs(std::vector<Knob>& knobs, const std::vector<std::string_view>& keys) {
  std::erase_if(knobs, [&](const Knob& knob) { return std::ranges::find(keys, knob.key) != keys.end(); });
}

}  // namespace dfsim
