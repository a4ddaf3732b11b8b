#include "arch/noc.h"

#include <cmath>

#include "base/limits.h"

namespace dfsim {

std::vector<KeySpec> noc_keys() {
  using namespace types;
  const Type time = quantity(Dimension::time).or_zero();
  const Type bandwidth = quantity(Dimension::bandwidth);
  const Type bytes = quantity(Dimension::bytes);
  return {
      {"noc.topology", choice<NocTopology>(), "mesh",
       "How PEs are joined; dual-torus is two one-way tori that run opposite ways"},
      {"noc.link_bandwidth", bandwidth, "", "A link, each way; for a crossbar, a PE's port"},
      {"noc.link_efficiency", share(), "1", "The share of that which a stream of packets achieves"},
      {"noc.hop_latency", time, "0 s", "A router and its link"},
      {"noc.nearest_latency", time, "",
       "On a crossbar, the hop between neighbours, which grows with distance up to hop_latency; by default "
       "that"},
      {"noc.barrier", time, "0 s", "On a bulk-synchronous chip, the meeting of all PEs before each exchange"},
      {"noc.ramp_latency", time, "0 s", "Entering the NoC, and again leaving it"},
      {"noc.virtual_channels", count(64).or_zero(), "4",
       "Of a router's input port; 0 for one queue without limit, which never pushes back"},
      {"noc.buffer", bytes, "",
       "Of each virtual channel; by default what a link carries in 8 cycles, or in two hops' time if that is "
       "more"},
      {"noc.read_latency", time, "0 s",
       "Serving a read request and noting its end, beyond the way there and back"},
      {"noc.header", bytes.or_zero(), "0 B", "What each packet carries beside its data"},
      {"noc.packet_interval", time, "0 s",
       "The least time between two packets that enter, or leave, at one router"},
      {"noc.issue_time", time, "0 s", "A reader kernel's time to ask for one tile, under tiled"},
      {"noc.other_columns", counts(limits::pes_a_side), "", "Columns of routers that have no PEs"},
      {"noc.other_rows", counts(limits::pes_a_side), "", "Rows of routers that have no PEs"},
      {"noc.efficiency", share(), "1", "The share of link bandwidth that exchanges inside a kernel achieve"},
  };
}

Noc read_noc(Reader& in, Hertz clock) {
  const auto list = [&](const char* key) { return in.has(key) ? in.counts(key) : std::vector<Count>{}; };
  const Seconds hop = in.get<Seconds>("noc.hop_latency");
  Noc noc{.topology = in.choice<NocTopology>("noc.topology"),
          .link_bandwidth = in.get<Bandwidth>("noc.link_bandwidth"),
          .hop_latency = hop,
          .ramp_latency = in.get<Seconds>("noc.ramp_latency"),
          .read_latency = in.get<Seconds>("noc.read_latency"),
          .packet_interval = in.get<Seconds>("noc.packet_interval"),
          .issue_time = in.get<Seconds>("noc.issue_time"),
          .header = in.bytes("noc.header"),
          .virtual_channels = in.count("noc.virtual_channels"),
          .link_efficiency = in.number("noc.link_efficiency"),
          .efficiency = in.number("noc.efficiency"),
          .other_columns = list("noc.other_columns"),
          .other_rows = list("noc.other_rows"),
          .nearest_latency =
              in.has("noc.nearest_latency") ? std::min(in.get<Seconds>("noc.nearest_latency"), hop) : hop,
          .barrier = in.get<Seconds>("noc.barrier")};
  const double usual = noc.link_bandwidth.real() * std::max(8 / clock.real(), 2 * noc.hop_latency.real());
  noc.buffer =
      in.has("noc.buffer") ? in.bytes("noc.buffer") : Bytes(std::llround(std::clamp(usual, 1.0, 1e15)));
  return noc;
}

}  // namespace dfsim
