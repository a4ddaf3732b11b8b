#include "sim/usage.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"

namespace dfsim {
namespace {

void add_tier_bytes(Usage& usage, TierId tier, double bytes) {
  if (tier >= std::ssize(usage.tier_bytes)) usage.tier_bytes.resize(tier + 1);
  usage.tier_bytes[tier] += bytes;
}

void limit_loads(Count loads) {
  if (loads <= limits::loads) return;
  throw InputError(
      fmt::format("the run tells more than {} links and groups of PEs apart, which is the limit; "
                  "use fewer chips, or fewer slow ones",
                  with_commas(limits::loads)));
}

/// Adds `times` what a callee uses, `chips` further on.
void add_callee(Usage& usage, const Usage& callee, Count chips, double times) {
  for (const PortLoad& port : callee.loads)
    usage.loads.emplace_back(PortLoad{port.resource, port.port, port.chip + chips})
        .load.add(port.load, times);
  for (const auto& [place, ticks] : callee.pe_ticks)
    usage.pe_ticks[{place.first + chips, place.second}] += ticks * times;
  for (const auto& [routine, ticks] : callee.routine_ticks) usage.routine_ticks[routine] += ticks * times;
  for (const auto& [place, bytes] : callee.peak_bytes) {
    double& peak = usage.peak_bytes[{place.first + chips, place.second}];
    peak = std::max(peak, bytes);
  }
  for (TierId tier = 0; tier < std::ssize(callee.tier_bytes); ++tier)
    add_tier_bytes(usage, tier, callee.tier_bytes[tier] * times);
}

void merge_equal_ports(std::vector<PortLoad>& loads) {
  const auto place = [](const PortLoad& port) { return std::tuple(port.chip, port.resource, port.port); };
  if (!std::ranges::is_sorted(loads, {}, place)) std::ranges::stable_sort(loads, {}, place);
  std::size_t kept = 0;
  for (const PortLoad& port : loads) {
    if (kept > 0 && place(loads[kept - 1]) == place(port)) {
      loads[kept - 1].load.add(port.load, 1);
    } else {
      loads[kept++] = port;
    }
  }
  loads.resize(kept);
  if (2 * kept < loads.capacity()) loads.shrink_to_fit();
}

void scale(Usage& usage, double factor) {
  for (PortLoad& port : usage.loads) port.load.add(std::exchange(port.load, {}), factor);
  for (auto& [place, ticks] : usage.pe_ticks) ticks *= factor;
  for (auto& [routine, ticks] : usage.routine_ticks) ticks *= factor;
  for (double& bytes : usage.tier_bytes) bytes *= factor;
}

}  // namespace

/// Sums go from callees up, so that a run that serves many chips is summed once.
Usage usage_of_a_round(const Program& program, std::vector<RoutineRun>& runs) {
  std::vector<const RoutineRun*> last_caller(runs.size());
  for (const RoutineRun& run : runs) {
    for (const auto& [site, calls] : run.calls) last_caller[site.first] = &run;
  }
  Count held = 0;
  for (RoutineRun& run : runs) {
    Usage& usage = run.usage;
    Count added = 0;
    for (const auto& [site, calls] : run.calls) added += std::ssize(runs[site.first].usage.loads);
    if (!program.slow_chips.empty()) limit_loads(held + added);
    usage.loads.reserve(usage.loads.size() + added);
    for (const PortLoad& port : usage.loads) {
      const TierId tier = program.resources[port.resource].tier;
      if (tier != sram) add_tier_bytes(usage, tier, port.load.bytes);
    }
    for (const auto& [site, calls] : run.calls)
      add_callee(usage, runs[site.first].usage, site.second, calls.times);
    for (const auto& [site, calls] : run.calls) {
      if (last_caller[site.first] == &run)
        held -= std::ssize(std::exchange(runs[site.first].usage, {}).loads);
    }
    for (double& bytes : usage.tier_bytes) bytes *= real(run.copies);
    merge_equal_ports(usage.loads);
    held += std::ssize(usage.loads);
  }
  if (program.rounds > 1) scale(runs.back().usage, 1 / real(program.rounds));
  return std::move(runs.back().usage);
}

}  // namespace dfsim
