#pragma once

#include <algorithm>
#include <vector>

#include "base/schema.h"

namespace dfsim {

enum class NocTopology : std::uint8_t { mesh, torus, crossbar, dual_torus };
constexpr auto names(NocTopology /*tag*/) {
  return name_list("mesh", "torus", "crossbar", "dual-torus");
}

struct Noc {
  NocTopology topology = NocTopology::mesh;
  Bandwidth link_bandwidth;
  Seconds hop_latency;
  Seconds ramp_latency;  ///< Entering the network, and again leaving it.
  Seconds read_latency;
  Seconds packet_interval;
  Seconds issue_time;  ///< A reader kernel's, for each tile that it asks for.
  Bytes header;
  Count virtual_channels = 0;  ///< Of a router's input port. Zero: one queue without limit.
  Bytes buffer;                ///< Of each channel.
  double link_efficiency = 1;
  double efficiency = 1;
  std::vector<Count> other_columns;  ///< Of routers that have no PE.
  std::vector<Count> other_rows;
  Seconds nearest_latency;  ///< Of a crossbar, between neighbours. `hop_latency` joins opposite corners.
  Seconds barrier;          ///< Zero unless all PEs meet before each exchange.

  /// What a crossbar's wires add to `nearest_latency` between two routers of a grid.
  Seconds wire_latency(Count places_apart, Grid routers) const {
    const Count span = routers.x + routers.y - 2;
    return span > 1 ? (hop_latency - nearest_latency) *
                          (real(std::max<Count>(places_apart - 1, 0)) / real(span - 1))
                    : Seconds();
  }

  /// How long a message of so many packets holds a link, and a router's way in or out.
  Seconds link_time(Bytes bytes, Count packets) const {
    return (bytes + header * packets) / (link_bandwidth * link_efficiency);
  }
  Seconds ramp_time(Bytes bytes, Count packets) const {
    return std::max(link_time(bytes, packets), packet_interval * packets);
  }
};

/// Its keys below `system`.
std::vector<KeySpec> noc_keys();
Noc read_noc(Reader& in, Hertz clock);

}  // namespace dfsim
