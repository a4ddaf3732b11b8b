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
    for (const auto& [site, calls] : run.calls)
      add_callee(usage, runs[site.first].usage, site.second, calls.times);
    for (const auto& [site, calls] : run.calls) {
      if (last_caller[site.first] == &run)
        held -= std::ssize(std::exchange(runs[site.first].usage, {}).loads);
    }
    merge_equal_ports(usage.loads);
    held += std::ssize(usage.loads);
  }
  if (program.rounds > 1) scale(runs.back().usage, 1 / real(program.rounds));
  return std::move(runs.back().usage);
}

}  // namespace dfsim
