#include "mapping/choice/knobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace dfsim {
namespace {

/// Sizes for pieces of `whole`, from `largest` down to 1: divisors where there is one near.
std::vector<Count> piece_sizes(Count whole, Count largest) {
  const std::vector<Count> exact = divisors(whole);
  std::vector<Count> sizes;
  for (Count target = std::min(whole, largest); target >= 1; target = sizes.back() * 3 / 4) {
    const Count fewest = ceil_div(whole, target);
    const Count pieces = *std::ranges::lower_bound(exact, fewest);
    sizes.push_back(ceil_div(whole, 2 * (pieces - 1) < 3 * fewest ? pieces : fewest));
  }
  return sizes;
}

/// `search` compares the fallbacks, and the `others` too.
template <class Owner>
Knob count_knob(std::string key, Count Owner::* member, std::vector<Count> fallbacks,
                const std::vector<Count>& others) {
  Knob knob{std::move(key), values_for(member, fallbacks)};
  for (const Count other : others) {
    if (std::ranges::count(fallbacks, other) == 0) fallbacks.push_back(other);
  }
  knob.searched = values_for(member, fallbacks);
  return knob;
}

Knob micro_batch_knob(const Job& job, const Settings& settings, Count preferred) {
  const Workload& workload = job.workload;
  const Count batch = ceil_div(workload.samples(), settings.dp * settings.replicas);
  // A decoding pipeline is full with one micro-batch a stage. Others fill and drain, which four amortise.
  const Count parts =
      settings.pp == 1 ? 1 : settings.pp * (workload.decodes() || workload.generates() ? 1 : 4);
  std::vector<Count> sizes =
      piece_sizes(batch, preferred > 0 ? preferred : std::min(ceil_div(batch, parts), most_in_a_micro_batch));
  if (settings.virtual_stages > 1)
    std::erase_if(sizes, [&](Count size) { return size > 1 && ceil_div(batch, size) % settings.pp != 0; });
  Knob knob = count_knob("micro_batch", &Settings::micro_batch_size, sizes, divisors(batch));
  // Sizes between the powers of two, which leave the last micro-batch short.
  std::vector<Count> between;
  for (Count size = 3; 4 * size <= std::min(batch, most_in_a_micro_batch); size *= 2) between.push_back(size);
  knob.refined = values_for(&Settings::micro_batch_size, between);
  return knob;
}

/// Dividing each expert over the tp group keeps all its chips at work on any batch. Only going beyond that
/// group saves memory.
Knob expert_knob(Count experts, const Settings& settings) {
  std::vector<Count> all = divisors(settings.data_ways() * settings.tp);
  std::erase_if(all, [&](Count ways) { return ways > experts; });
  std::vector<Count> leaner;
  Count replicas = 0;
  for (const Count ways : all) {
    const Count across = ways / std::gcd(ways, settings.tp);
    if (across > replicas) leaner.push_back(ways);
    replicas = std::max(replicas, across);
  }
  return count_knob("ep", &Parallelism::ep, leaner, all);
}

Knob algorithm_knob(const Job& job) {
  if (job.chips == 1) return {"algorithm"};
  // A library that names its algorithms has no others.
  const bool has_all = job.system.software.collectives.algorithms.empty();
  return {.key = "algorithm",
          .refined = has_all ? values_for(&Settings::algorithm, {Algorithm::ring, Algorithm::two_way_ring,
                                                                 Algorithm::tree, Algorithm::direct})
                             : Knob::Values()};
}

Knob stages_knob(const Workload& workload, const Settings& settings) {
  Knob knob{"layers_per_stage"};
  if (workload.model() == nullptr || settings.pp == 1 || settings.pp > 32) return knob;
  const Count layers = workload.model()->layers;
  std::vector<std::vector<Count>> splits = tapered_splits(layers, settings.pp);
  // A strategy may keep its first chip for the embedding, where even stages would hold more.
  if (layers >= settings.pp && workload.trains()) {
    std::vector<Count>& even = splits.emplace_back();
    for (Count stage = settings.pp - 1; stage >= 0; --stage)
      even.push_back(even_piece(layers, settings.pp, stage));
  }
  for (const std::vector<Count>& split : splits)
    knob.refined.push_back({fmt::format("[{}]", fmt::join(split, ","))});
  return knob;
}

Knob virtual_stages_knob(const Job& job, const Settings& settings) {
  std::vector<Count> turns;
  const Count layers = job.workload.model() != nullptr ? job.workload.model()->layers : 0;
  for (Count each = 1; settings.pp > 1 && job.system.software.has("virtual_stages") &&
                       each <= std::min<Count>(layers / settings.pp, 64);
       ++each) {
    if (each <= 4 || layers % (settings.pp * each) == 0) turns.push_back(each);
  }
  return {.key = "virtual_stages", .refined = values_for(&Settings::virtual_stages, turns)};
}

}  // namespace

std::vector<std::vector<Count>> tapered_splits(Count layers, Count stages) {
  std::vector<std::vector<Count>> splits;
  const Count even = layers / stages;
  for (Count last = even - 1; last >= std::max<Count>(even - 3, 0); --last) {
    std::vector<Count>& split = splits.emplace_back();
    // The first stage stashes most, so it is the last to get one.
    for (Count stage = stages - 2; stage >= 0; --stage)
      split.push_back(even_piece(layers - last, stages - 1, stage));
    split.push_back(last);
  }
  return splits;
}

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

Knob::Values open_or(Knob::Values values) {
  values.insert(values.begin(), Knob::Value{});
  return values;
}

Knob place_knob(std::string key, TierId Settings::* member, const System& system,
                const std::vector<TierId>& tiers) {
  Knob knob{std::move(key), values_for(member, tiers)};
  for (std::size_t index = 0; index < tiers.size(); ++index)
    knob.fallbacks[index].text = system.tier_name(tiers[index]);
  return knob;
}

Knob chunk_knob(const Job& job, const Settings& settings, Count largest, std::size_t sizes) {
  Knob knob{"chunk", values_for(&Settings::chunk_tokens, piece_sizes(job.workload.tokens(), largest))};
  knob.fallbacks.resize(std::min(knob.fallbacks.size(), sizes));
  // Smaller chunks fill a pipeline sooner.
  const auto compared = std::min<Count>(std::ssize(knob.fallbacks), settings.pp > 1 ? 4 : 1);
  knob.searched = open_or({knob.fallbacks.begin() + 1, knob.fallbacks.begin() + compared});
  return knob;
}

Knob dispatch_knob(const System& system) {
  return {"dispatch", values_for(&Settings::dispatch,
                                 {system.software.kernels.replays ? Dispatch::trace : Dispatch::host})};
}

Knob recompute_knob(const std::vector<Recompute>& choices) {
  const Knob::Values values = values_for(&Settings::recompute, choices);
  return {"recompute", values, values};
}

std::vector<Knob> usual_knobs(const Job& job, const Settings& settings, const KnobDefaults& defaults) {
  const Workload& workload = job.workload;
  const System& system = job.system;
  std::vector<TierId> tiers = system.memories();
  std::erase_if(tiers, [&](TierId tier) { return tier != sram && !system.tiers[tier].automatic; });
  if (!defaults.prefers_sram && tiers.size() > 1) tiers.erase(tiers.begin());

  std::vector<Knob> knobs{place_knob("place.weights", &Settings::weights_in, system, tiers)};
  if (workload.has_cache()) knobs.push_back(place_knob("place.kv", &Settings::cache_in, system, tiers));
  knobs.insert(knobs.end(), {place_knob("place.activations", &Settings::activations_in, system, tiers),
                             algorithm_knob(job),
                             {"chunks"}});
  if (workload.as<Stencil>() != nullptr)
    knobs.push_back(micro_batch_knob(job, settings, defaults.micro_batch));
  if (!workload.has_layers()) return knobs;

  const Model* model = workload.model();
  // Where the user has said where data lies, all of it lies there.
  const auto keep = [&](const char* key, bool Settings::* member, bool is_open) {
    knobs.push_back({key});
    if (is_open && !system.tiers.empty()) knobs.back().fallbacks = values_for(member, {true});
  };
  const SpareSram& spare = system.software.spare_sram;
  if (!workload.trains())
    keep("keep.weights", &Settings::keeps_weights,
         spare.keeps_weights && settings.weights_in == sram && workload.is_whole_network());
  keep("keep.activations", &Settings::keeps_activations,
       spare.keeps_activations && settings.activations_in == sram);
  knobs.push_back(stages_knob(workload, settings));
  if (workload.trains()) knobs.insert(knobs.end(), {{"fsdp"}, {"fsdp_stage"}});
  if (model != nullptr) knobs.insert(knobs.end(), {{"cp"}, {"tp_hidden"}, {"sequence_parallel"}});
  if (model != nullptr && settings.tp > 1 && !workload.decodes()) {
    const bool usual = workload.trains() && system.software.sequence_parallel;
    if (usual) knobs.back().fallbacks = values_for(&Settings::sequence_parallel, {true});
    knobs.back().searched = open_or(values_for(&Settings::sequence_parallel, {!usual}));
  }
  if (workload.experts() > 0)
    knobs.push_back(expert_knob(system.software.has("ep") ? workload.experts() : 1, settings));
  if (workload.trains()) {
    std::vector places{OptimizerPlace::resident};
    if (system.software.has("optimizer") &&
        settings.data_ways() > settings.fsdp * (settings.fsdp > 1 ? settings.cp : 1))
      places.push_back(OptimizerPlace::sharded);
    // State that lies off the chip is also sharded.
    if (!system.tiers.empty() && (system.software.has("optimizer") || settings.data_ways() == 1))
      places.push_back(OptimizerPlace::off_chip);
    knobs.insert(knobs.end(), {{"optimizer", values_for(&Settings::optimizer, places)},
                               recompute_knob(defaults.recompute),
                               virtual_stages_knob(job, settings),
                               {"schedule"}});
    if (settings.pp > 1) knobs.back().fallbacks = values_for(&Settings::schedule, {defaults.schedule});
  }
  knobs.push_back(micro_batch_knob(job, settings, defaults.micro_batch));
  if (model != nullptr && !model->encoder && !workload.trains() && !workload.decodes())
    knobs.push_back(chunk_knob(job, settings, defaults.chunk > 0 ? defaults.chunk : workload.tokens()));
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
