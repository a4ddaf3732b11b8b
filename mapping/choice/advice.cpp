#include "mapping/choice/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "arch/network.h"
#include "base/errors.h"
#include "base/text.h"
#include "mapping/choice/choose.h"

namespace dfsim {
namespace {

/// A variant that the user's other keys rule out is no remedy, but says nothing about memory either.
enum class Verdict : std::uint8_t { fits, too_large, ruled_out };

Verdict try_out(const Job& job, const Strategy& strategy, const Keys& keys) {
  try {
    choose_mapping(job, strategy, keys, false);
    return Verdict::fits;
  } catch (const DoesNotFit&) {
    return Verdict::too_large;
  } catch (const InputError&) {
    return Verdict::ruled_out;
  }
}

bool fits(const Job& job, const Strategy& strategy, const Keys& keys) {
  return try_out(job, strategy, keys) == Verdict::fits;
}

bool has_open_depth(const Strategy& strategy, const Keys& keys) {
  return strategy.pipeline_parallel && !keys.has("mapping.pp") && !keys.has("mapping.layers_per_stage");
}

/// The least value above `low`, and at most `high`, for which `holds` does; it must hold for `high`.
template <class Holds>
Count least(Count low, Count high, const Holds& holds) {
  while (high - low > 1) {
    const Count middle = (low + high) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

/// Small batches may be ruled out, since each replica needs a micro-batch.
std::optional<Count> largest_batch(Job job, const Strategy& strategy, const Keys& keys) {
  const Workload asked = job.workload;
  const Count refused = asked.has_layers() ? asked.samples() : 1;
  const auto verdict_on = [&](Count batch) {
    job.workload = asked.with(batch);
    return try_out(job, strategy, keys);
  };
  const auto too_large = [&](Count batch) { return verdict_on(batch) == Verdict::too_large; };
  if (refused == 1 || too_large(1)) return std::nullopt;
  const Count batch = least(1, refused, too_large) - 1;
  return verdict_on(batch) == Verdict::fits ? std::optional(batch) : std::nullopt;
}

/// The least number up to `most` that fits. Those below it are too large, and some above it may be ruled out,
/// as more stages than operators are.
template <class VerdictOn>
std::optional<Count> least_fitting(Count most, const VerdictOn& verdict_on) {
  std::map<Count, Verdict> verdicts;
  const auto verdict = [&](Count number) {
    if (!verdicts.contains(number)) verdicts[number] = verdict_on(number);
    return verdicts[number];
  };
  for (Count number = 1, refused = 0; refused < most; refused = number, number = std::min(2 * number, most)) {
    if (verdict(number) == Verdict::fits)
      return least(refused, number, [&](Count middle) { return verdict(middle) == Verdict::fits; });
    if (verdict(number) == Verdict::too_large || refused == 0 || verdict(refused) != Verdict::too_large)
      continue;
    const Count first =
        least(refused, number, [&](Count middle) { return verdict(middle) != Verdict::too_large; });
    if (verdict(first) == Verdict::fits) return first;
  }
  return std::nullopt;
}

/// The fewest chips, up to `limit`, with the dp, tp and pp of `keys` or any where they give none.
std::optional<Count> fewest_within(Job& job, const Strategy& strategy, Keys keys, Count limit) {
  const Settings given = read_settings(keys, job.system);
  const bool tp_open = strategy.tensor_parallel && !keys.has("mapping.tp");
  const bool pp_open = has_open_depth(strategy, keys);
  const Count stage = fewest_in_a_stage(given);
  const auto verdict_on = [&](Count chips) {
    job.chips = chips;
    return try_out(job, strategy, keys);
  };

  const Count unit = stage * given.pp;
  const Count widest = tp_open || pp_open       ? most_tried_chips
                       : keys.has("mapping.dp") ? 1
                                                : job.workload.samples();
  const Count most = std::min(widest, limit / unit);
  std::optional<Count> best = least_fitting(most, [&](Count units) { return verdict_on(units * unit); });
  if (best) *best *= unit;
  if (!pp_open || strategy.layout.grain >= Layout::Grain::op || job.workload.model() == nullptr) return best;

  // Stages of whole layers fit some numbers of chips and not the next, so each depth gets a try.
  const auto try_depth = [&](Count depth) {
    const Count room = (best ? *best - 1 : most * unit) / (depth * stage);
    if (room == 0) return;
    keys.set("mapping.pp", std::to_string(depth));
    const auto fits_with = [&](Count width) { return verdict_on(width * stage * depth) == Verdict::fits; };
    if (const Count width = tp_open ? room : 1; fits_with(width))
      best = least(0, width, fits_with) * stage * depth;
  };
  const Count pieces = job.workload.model()->layers * (strategy.layout.grain == Layout::Grain::layer ? 1 : 2);
  const Count deepest = pieces + 2;
  if (!best && most == most_tried_chips) {
    // The widest groups have been tried, so only the deepest pipelines are left.
    for (Count depth = pieces; depth <= deepest; ++depth) try_depth(depth);
    if (!best) return best;
  }
  for (Count depth = strategy.fewest_stages(job.workload); depth <= deepest; ++depth) try_depth(depth);
  return best;
}

}  // namespace

std::optional<Count> fewest_chips(Job job, const Strategy& strategy, Keys keys, Count most) {
  keys = keys.section("mapping");
  const Count limit = std::min(most, max_chips(job.system));
  const bool only_replicas =
      !has_open_depth(strategy, keys) && (!strategy.tensor_parallel || keys.has("mapping.tp"));
  if (keys.has("mapping.dp") || keys.has("mapping.fsdp") || only_replicas ||
      read_settings(keys, job.system).ep > 1)
    return fewest_within(job, strategy, keys, limit);
  // Replicas add no room for dense weights, and with them open each try would go through many parallelisms.
  // They do divide the experts and the cache, which counts where one operator's share is too large.
  const bool replicas_help = job.workload.experts() > 0 || job.workload.has_cache();
  std::optional<Count> best;
  for (Count dp = 1; dp <= (replicas_help ? std::min(job.workload.samples(), limit) : 1); dp *= 2) {
    keys.set("mapping.dp", std::to_string(dp));
    const std::optional<Count> chips = fewest_within(job, strategy, keys, best ? *best - 1 : limit);
    if (best && !chips) break;
    best = chips;
  }
  return best;
}

std::string what_would_fit(const Job& job, const Strategy& strategy, const Keys& keys) {
  if (keys.has("mapping.file")) return "Without mapping.file, dfsim looks for a mapping that fits.";
  std::vector<std::string> remedies;
  const Keys given = keys.section("mapping");
  // Chips may idle, so any number from the fewest on will do.
  if (const std::optional<Count> chips = fewest_chips(job, strategy, given); chips && *chips > job.chips)
    remedies.push_back(counted(*chips, "chip"));
  if (const std::optional<Count> batch = largest_batch(job, strategy, keys))
    remedies.push_back(fmt::format("workload.batch={}", *batch));

  const auto add_strategies = [&](const auto& others) {
    for (const Strategy* other : others) {
      if (other == &strategy || !job.workload.has_layers() || !fits(job, *other, keys)) continue;
      remedies.push_back(fmt::format("mapping.strategy={}", other->name));
      return true;
    }
    return false;
  };
  Keys unnamed = keys;
  unnamed.erase("mapping.strategy");
  // A compiler that is made for a slow memory makes far better use of it.
  if (!add_strategies(open_strategies(unnamed, job.system))) {
    for (const MemoryTier& tier : job.system.tiers) {
      Keys moved = given;
      moved.set("mapping.place.weights", tier.name);
      if (!tier.automatic && !given.has("mapping.place.weights") && fits(job, strategy, moved))
        remedies.push_back("mapping.place.weights=" + tier.name);
    }
  }

  // The user's own keys are the last to go.
  Keys open = given;
  for (const char* key : {"dp", "tp", "pp", "layers_per_stage", "ep"})
    open.erase(std::string("mapping.") + key);
  const bool is_divided = std::ranges::distance(open) < std::ranges::distance(given);
  if (const std::optional<Count> chips = is_divided ? fewest_chips(job, strategy, open) : std::nullopt) {
    const std::string leaving = "leaving dp, tp, pp and the stages to dfsim";
    if (*chips <= job.chips) remedies.push_back(leaving);
    if (remedies.empty()) remedies.push_back(fmt::format("{}, on {}", leaving, counted(*chips, "chip")));
  }
  // Another vendor's strategy answers another question.
  if (remedies.empty())
    add_strategies(strategies() | std::views::transform([](const Strategy& each) { return &each; }));
  if (remedies.empty())
    return "No number of chips or batch size would fit; it takes a smaller model or more memory.";
  return fmt::format("It would fit with {}.", fmt::join(remedies, ", or with "));
}

}  // namespace dfsim
