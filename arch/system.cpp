#include "arch/system.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"

namespace dfsim {

std::optional<Format> Datapath::native(Format wanted) const {
  if (rates.at(index_of(wanted))) return wanted;
  for (std::size_t index = format_count; index-- > 0;) {
    const auto format = static_cast<Format>(index);
    // Four bits of another format do not hold the same values, while int8 stands in for fp8 and holds int4.
    const bool stands_in =
        format == Format::int8 ? wanted == Format::fp8 || wanted == Format::int4 : format < Format::int8;
    if (rates.at(index) && stands_in && !is_wider(wanted, format)) return format;
  }
  return std::nullopt;
}

FlopRate Datapath::rate(Format format) const {
  const std::optional<Format> runs_in = native(format);
  if (!runs_in)
    throw InputError(fmt::format("the system has no rate for {} or a wider format", name_of(format)));
  return rates.at(index_of(*runs_in));
}

std::vector<TierId> System::memories() const {
  std::vector<TierId> all;
  for (TierId tier = sram; tier < std::ssize(tiers); ++tier) all.push_back(tier);
  return all;
}

Bytes System::capacity(TierId tier) const {
  return tier == sram ? (pe.memory - pe.reserved) * pes() : tiers.at(tier).capacity;
}

Bandwidth System::bandwidth(TierId tier) const {
  return tier == sram ? pe.memory_bandwidth * pes() : tiers.at(tier).bandwidth;
}

Bandwidth System::edge_bandwidth() const {
  // Controllers sit along the two longer sides, with one link into each row there.
  const Count links = noc.topology == NocTopology::crossbar ? pes() : 2 * std::max(pe.grid.x, pe.grid.y);
  return noc.link_bandwidth * links;
}

double System::hops_across(double pes) const {
  if (pes <= 1) return 0;
  if (noc.topology == NocTopology::crossbar) return 1;
  return (noc.topology == NocTopology::mesh ? 2 : 1) * (std::sqrt(pes) - 1);
}

System System::limited_to(Count budget) const {
  System limited = *this;
  Grid& best = limited.pe.grid = {1, 1};
  for (Count x = 1; x <= std::min(pe.grid.x, budget); ++x) {
    const Grid candidate{x, std::min(pe.grid.y, budget / x)};
    const bool squarer = candidate.x + candidate.y < best.x + best.y;
    if (candidate.size() > best.size() || (candidate.size() == best.size() && squarer)) best = candidate;
  }
  for (std::set<Point>* pes : {&limited.faults.dead_pes, &limited.faults.slow_pes}) {
    std::erase_if(*pes, [&](Point point) { return point.x >= best.x || point.y >= best.y; });
  }
  // A part of a crossbar has shorter wires.
  if (const Grid part = limited.routers(); noc.topology == NocTopology::crossbar)
    limited.noc.hop_latency = noc.nearest_latency + noc.wire_latency(part.x + part.y - 2, routers());
  if (limited.pes() == 0) throw InputError("mapping.pe_budget: every PE within the budget is dead");
  return limited;
}

}  // namespace dfsim
