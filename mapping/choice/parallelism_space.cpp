#include "mapping/choice/parallelism_space.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "base/errors.h"
#include "mapping/choice/choose.h"

namespace dfsim {

ParallelismSpace::ParallelismSpace(const Job& job, const Strategy& strategy, const Keys& given, bool thorough)
    : job_(&job),
      strategy_(&strategy),
      keys_(given),
      thorough_(thorough),
      given_(read_settings(given, job.system, &strategy)) {
  const Workload& workload = job.workload;
  const std::vector<Knob> knobs = strategy.knobs(job, given_);
  const auto is_open = [&](const std::string& key) {
    return !given.has("mapping." + key) && job.system.software.has(key) && !keeps_plain(key);
  };
  dp_open_ = !given.has("mapping.dp");
  pp_open_ = is_open("pp") && strategy.pipeline_parallel && given_.layers_per_stage.empty();
  cp_open_ = is_open("cp") && std::ranges::contains(knobs, "cp", &Knob::key);
  fsdp_open_ = is_open("fsdp") && std::ranges::contains(knobs, "fsdp", &Knob::key);

  widths_ = {given_.tp};
  if (const Model* model = workload.model(); is_open("tp") && strategy.tensor_parallel) {
    widths_ = divisors(job.chips);
    if (model != nullptr) widths_.append_range(divisors(model->heads));
    for (Count width = 1; width <= job.chips; width *= 2)
      widths_.insert(widths_.end(), {width, width * 3, width * given_.tp_hidden});
    const Count most = std::min(job.chips, model != nullptr ? model->hidden : job.chips);
    std::erase_if(widths_, [&](Count width) { return width > most || width % given_.tp_hidden != 0; });
    if (widths_.empty()) widths_ = {given_.tp_hidden};
    std::ranges::sort(widths_);
    widths_.erase(std::ranges::unique(widths_).begin(), widths_.end());
  }
  if (job.chips == 1) return;

  const Graph graph = build_graph(workload.with(1));
  layers_ = graph.layers();
  most_stages_ =
      std::array{layers_, 2 * layers_, graph.origins(), job.chips}.at(index_of(strategy.layout.grain));
  if (workload.model() == nullptr) most_stages_ = graph.origins();
  most_stages_ = std::min(most_stages_ / given_.virtual_stages + strategy.fewest_stages(workload) - 1,
                          static_cast<Count>(mapping_schema().find("pp")->type.most));
  double room = 0;
  for (const TierId tier : job.system.memories()) {
    if (tier == sram || job.system.tiers[tier].automatic || given.has("mapping.place.weights"))
      room += job.system.capacity(tier).real();
  }
  // Experts may be spread over the replicas.
  if (workload.experts() == 0 || workload.samples() == 1)
    weight_chips_ =
        graph.total([](const Block& block) { return bytes_of(block, Role::weight); }).real() / room;
}

bool ParallelismSpace::keeps_plain(std::string_view key) const {
  const auto follows = [&](const char* named, std::initializer_list<std::string_view> keys) {
    return keys_.has(named) && std::ranges::contains(keys, key);
  };
  return !thorough_ &&
         (follows("mapping.pp", {"virtual_stages", "layers_per_stage", "schedule"}) ||
          follows("mapping.tp", {"sequence_parallel"}) || follows("mapping.dp", {"fsdp", "replicas"}));
}

Count ParallelismSpace::width_from(Count tp) const {
  return *std::min(std::ranges::lower_bound(widths_, tp), widths_.end() - 1);
}

Count ParallelismSpace::width_up_to(Count tp) const {
  return *(std::max(std::ranges::upper_bound(widths_, tp), widths_.begin() + 1) - 1);
}

Count ParallelismSpace::deepest(const Division& ways) const {
  if (!pp_open_) return given_.pp;
  Settings least = given_;
  least.tp = ways.tp;
  least.cp = ways.cp;
  return std::max<Count>(std::min(job_->chips / fewest_in_a_stage(least), most_stages_), 1);
}

std::optional<Division> ParallelismSpace::filled(Division ways, Count most_replicas) const {
  const Count samples = job_->workload.samples();
  ways.pp = pp_open_ ? std::clamp(std::max(ways.pp, strategy_->fewest_stages(job_->workload)), Count{1},
                                  deepest(ways))
                     : given_.pp;
  if (pp_open_ && ways.pp < strategy_->fewest_stages(job_->workload)) return std::nullopt;
  const Count room = job_->chips / (ways.tp * ways.pp * ways.cp);
  const bool shards = fsdp_open_ && ways.fsdp > 1;
  if (!fsdp_open_) ways.fsdp = given_.fsdp;
  const auto is_valid = [&](Count dp) {
    return dp * ways.cp * ways.tp % given_.ep == 0 && (shards || dp % ways.fsdp == 0);
  };
  ways.dp = given_.dp;
  if (dp_open_) {
    const Count most = std::min({room, most_replicas, samples / (given_.replicas * given_.micro_batch_size)});
    if (most < 1) return std::nullopt;
    const Count fewest = ceil_div(samples, ceil_div(samples, most));
    // Experts spread more evenly over a round number of replicas.
    const Count round =
        job_->workload.experts() > 0 ? static_cast<Count>(std::bit_ceil(std::size_t(fewest))) : fewest;
    for (ways.dp = round <= most ? round : fewest; ways.dp <= most && !is_valid(ways.dp);) ++ways.dp;
    for (ways.dp = std::min(ways.dp, most); ways.dp > 1 && !is_valid(ways.dp);) --ways.dp;
  }
  if (shards) ways.fsdp = ways.dp;
  return ways.dp <= room && is_valid(ways.dp) ? std::optional(ways) : std::nullopt;
}

std::vector<Division> ParallelismSpace::first_guesses() const {
  const System& system = job_->system;
  const Model* model = job_->workload.model();
  const Count node = system.network.empty() || system.network[0].size == 0 ? 8 : system.network[0].size;
  const Count most = std::min(
      {node, model != nullptr ? model->heads : node, job_->chips / (given_.dp * given_.pp * given_.cp)});
  std::vector<Division> guesses{{.tp = width_up_to(most), .cp = given_.cp},
                                {.tp = widths_.front(), .cp = given_.cp}};
  // A tp group talks twice a layer. Inference gains latency from it, and training takes it on for memory.
  if (job_->workload.trains() || strategy_->prefers_stages) std::swap(guesses[0], guesses[1]);
  if (fsdp_open_) guesses.push_back({.tp = widths_.front(), .cp = given_.cp, .fsdp = 2});
  for (std::size_t index = 0;
       index < 2 && pp_open_ && (!job_->workload.decodes() || job_->workload.samples() > 1); ++index) {
    const Division wide = guesses[index];
    guesses.push_back({.tp = wide.tp, .pp = std::min(deepest(wide), layers_), .cp = given_.cp});
  }
  return guesses;
}

std::vector<Division> ParallelismSpace::deepening(Division ways) const {
  std::vector<Division> all;
  const bool shards = ways.fsdp > 1 || given_.fsdp > 1;
  const Count asked = ways.pp;
  ways.pp =
      shards
          ? 1
          : static_cast<Count>(std::clamp(std::ceil(weight_chips_ / real(ways.tp)), 1.0, real(job_->chips)));
  ways.pp = std::max(ways.pp, asked);
  for (bool is_last = false; !is_last; ways.pp *= 2) {
    is_last = ways.pp >= deepest(ways) || ways.fsdp > 1;
    if (const std::optional<Division> next = filled(ways, job_->chips)) all.push_back(*next);
  }
  return all;
}

std::vector<Division> ParallelismSpace::last_resorts() const {
  std::vector<Division> all;
  const auto add = [&](const Division& ways) {
    const std::optional<Division> next = filled(ways, job_->chips);
    if (next && !std::ranges::contains(all, *next)) all.push_back(*next);
  };
  for (const Count tp : widths_) add({.tp = tp, .pp = job_->chips, .cp = given_.cp});
  for (Count pp = 1; pp <= std::min(deepest({}), 2 * layers_ + 2); ++pp) {
    Settings least = given_;
    least.tp = 1;
    const Count tp = job_->chips / (pp * fewest_in_a_stage(least));
    const Model* model = job_->workload.model();
    if (widths_.size() > 1 && tp > 0)
      add({.tp = std::min(tp, model != nullptr ? model->hidden : tp), .pp = pp, .cp = given_.cp});
  }
  // Replicas divide the experts and the cache.
  for (Count dp = 2;
       dp <= std::min(job_->workload.samples(), job_->chips) && (job_->workload.experts() > 0 || fsdp_open_);
       dp *= 2) {
    for (const Count tp : {widths_.front(), width_up_to(8)})
      add({.tp = tp, .pp = job_->chips / (dp * tp), .cp = given_.cp, .fsdp = fsdp_open_ ? dp : 1});
  }
  const auto spread = [](const Division& ways) { return real(ways.tp * ways.pp * ways.fsdp); };
  // One is kept in any case, for the refusal.
  const auto widest = std::ranges::max_element(all, {}, spread);
  const double least = widest == all.end() ? 0 : std::min(weight_chips_, spread(*widest));
  std::erase_if(all, [&](const Division& ways) { return spread(ways) < least; });
  return all;
}

std::optional<Division> ParallelismSpace::step(Division from, std::size_t kind) const {
  const Count chips = job_->chips;
  const Count group = from.tp * from.pp;
  Division to = from;
  Count replicas = chips;
  const auto keep_group = [&](Count tp) {
    to.tp = tp;
    to.pp = tp > from.tp ? group / tp : ceil_div(group, tp);
  };
  const auto fill_group = [&](Count tp) {
    to.tp = tp;
    to.pp = chips / (from.dp * from.cp * tp);
  };
  switch (kind) {
    case 0:
      to.tp = width_from(2 * from.tp);
      break;
    case 1:
      to.tp = width_up_to(from.tp / 2);
      break;
    case 2:
      to.pp = ceil_div(from.pp, 2);
      break;
    case 3:
      to.pp = 2 * from.pp;
      break;
    case 4:
      keep_group(width_from(2 * from.tp));
      break;
    case 5:
      keep_group(width_up_to(from.tp / 2));
      break;
    case 6:
      fill_group(from.tp);
      break;
    case 7:
      to.fsdp = from.fsdp > 1 ? 1 : 2;
      break;
    case 8:
      to.cp *= cp_open_ ? 2 : 1;
      break;
    case 9:
      to.cp = cp_open_ ? ceil_div(from.cp, 2) : from.cp;
      break;
    case 10:
      to.cp *= cp_open_ && from.tp > 1 ? 2 : 1;
      to.tp = to.cp == from.cp ? from.tp : width_up_to(from.tp / 2);
      break;
    case 11:
      // Replicas that exchange gradients or tokens, or share a memory, may cost more than they gain.
      if (from.dp > 1) replicas = ceil_div(from.dp, 2);
      break;
    case 12:
      to.tp = width_from(from.tp + 1);
      break;
    case 13:
      to.tp = width_up_to(from.tp - 1);
      break;
    case 14:
      to.pp = from.pp - ceil_div(from.pp, 5);
      break;
    case 15:
      to.pp = from.pp + ceil_div(from.pp, 4);
      break;
    case 16:
      to.tp = width_up_to(chips / (from.dp * from.cp * from.pp));
      break;
    default:
      // As many stages as take equally many layers, which is fewer than now.
      to.pp = ceil_div(layers_, ceil_div(layers_, from.pp));
  }
  if (to == from && replicas == chips) return std::nullopt;
  const std::optional<Division> next = filled(to, replicas);
  return next == from ? std::nullopt : next;
}

}  // namespace dfsim
