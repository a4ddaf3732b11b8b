#include "tools/report/memory_levels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace dfsim::report {
namespace {

using namespace trace;
using Level = MemoryLevels::Level;

std::span<const Level> between(const std::vector<Level>& levels, double from, double to) {
  return {std::ranges::upper_bound(levels, from, {}, &Level::time),
          std::ranges::upper_bound(levels, to, {}, &Level::time)};
}

void bridge(std::vector<Level>& levels, const std::vector<JumpRow>& jumps) {
  if (levels.size() < 2) return;
  std::vector<Level> added;
  for (const JumpRow& jump : jumps) {
    const double slack = jump.period_s * 1e-6;
    const double end = jump.start_s + jump.period_s * real(jump.periods);
    const auto before = between(levels, jump.start_s - jump.period_s, jump.start_s + slack);
    const auto after = between(levels, end - slack, end + jump.period_s);
    // Changes during the jump show that it is another run's.
    if (before.empty() || after.empty() || before.data() + before.size() != after.data()) continue;
    added.push_back({before.back().time, std::ranges::max(before, {}, &Level::bytes).bytes});
    added.push_back({end - slack, std::ranges::max(after, {}, &Level::bytes).bytes, true});
  }
  levels.insert(levels.end(), added.begin(), added.end());
  std::ranges::stable_sort(levels, {}, &Level::time);
}

}  // namespace

std::vector<MemoryLevels> memory_levels(const Reader& trace) {
  std::map<std::pair<Name, std::int32_t>, MemoryLevels> found;
  trace.each<MemoryRow>([&](const MemoryRow& row) {
    MemoryLevels& memory = found[{row.tier, row.chip}];
    if (memory.levels.empty()) memory = {trace[row.tier], row.chip, row.capacity_bytes};
    memory.peak = std::max(memory.peak, row.bytes);
    memory.levels.push_back({row.time_s, row.bytes});
  });
  const std::vector<JumpRow> jumps = trace.all<JumpRow>();
  std::vector<MemoryLevels> memories;
  for (auto& [where, memory] : found) {
    std::ranges::stable_sort(memory.levels, {}, &Level::time);
    bridge(memory.levels, jumps);
    memories.push_back(std::move(memory));
  }
  return memories;
}

void thin_out(MemoryLevels& memory, double end, std::size_t buckets) {
  if (memory.levels.size() <= 3 * buckets || end <= 0) return;
  const auto bucket_of = [&](const Level& level) { return std::floor(level.time / end * real(buckets)); };
  std::vector<Level> kept;
  for (auto first = memory.levels.begin(); first != memory.levels.end();) {
    const auto last = std::find_if(first, memory.levels.end(),
                                   [&](const Level& level) { return bucket_of(level) != bucket_of(*first); });
    const auto [lowest, highest] = std::ranges::minmax_element(first, last, {}, &Level::bytes);
    for (const auto& level : std::set{first, lowest, highest, std::prev(last)}) kept.push_back(*level);
    first = last;
  }
  memory.levels = std::move(kept);
}

}  // namespace dfsim::report
