#include "arch/network_level.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace dfsim {

std::vector<KeySpec> network_level_keys() {
  using namespace types;
  const Type time = quantity(Dimension::time).or_zero();
  const Type bandwidth = quantity(Dimension::bandwidth);
  const Type energy = quantity(Dimension::energy).or_zero();
  return {
      {"network.*.size", count(1 << 24), "",
       "Chips in a node, or groups of the level below; by default no limit"},
      {"network.*.topology", choice<Topology>(), "ring", "How the members are joined"},
      {"network.*.shape", extents(4096), "",
       "Two or three extents of a mesh or torus, as 4x4x4; by default the most cubic"},
      {"network.*.dimensions", Type{.kind = Type::Kind::count, .least = 2, .most = 3}, "2",
       "Axes of a mesh or torus that has no `shape`"},
      {"network.*.wraps_every", count(4096), "1",
       "A torus's axis closes only if its extent is a multiple of this; of three axes, only if all are"},
      {"network.*.reduces", flag(), "false", "Its switches can sum"},
      {"network.*.bandwidth", bandwidth, "", "A chip's link, each way"},
      {"network.*.latency", time, "0 s", "A hop"},
      {"network.*.efficiency", share(), "1", "The share of the bandwidth that payload achieves"},
      {"network.*.packet", quantity(Dimension::bytes), "4 KiB", "A packet's payload"},
      {"network.*.packet_interval", time, "0 s", "The least time between two packets on a chip's link"},
      {"network.*.two_way_packet_interval", time, "0 s",
       "The same in a two-way ring, where each end both sends and receives"},
      {"network.*.energy", energy, "0 J", "Energy a byte and hop"},
  };
}

NetworkLevel read_level(Reader& in, const std::string& name) {
  const std::string key = "network." + name + ".";
  NetworkLevel level{.name = name,
                     .size = in.count_or(key + "size", 0),
                     .dimensions = in.count(key + "dimensions"),
                     .wraps_every = in.count(key + "wraps_every"),
                     .topology = in.choice<Topology>(key + "topology"),
                     .reduces = in.flag(key + "reduces"),
                     .bandwidth = in.get<Bandwidth>(key + "bandwidth"),
                     .latency = in.get<Seconds>(key + "latency"),
                     .efficiency = in.number(key + "efficiency"),
                     .energy = in.get<Joules>(key + "energy")};
  const Seconds on_the_wire = in.bytes(key + "packet") / (level.bandwidth * level.efficiency);
  const Seconds one_way = std::max(on_the_wire, in.get<Seconds>(key + "packet_interval"));
  level.efficiency *= on_the_wire / one_way;
  level.two_way_share = one_way / std::max(one_way, in.get<Seconds>(key + "two_way_packet_interval"));
  if (in.has(key + "shape")) {
    level.shape = in.extents(key + "shape", 2, 3);
    const Count members = std::reduce(level.shape.begin(), level.shape.end(), Count{1}, std::multiplies());
    if (level.size != 0 && level.size != members) {
      in.entry(key + "shape").reject(fmt::format("the level's size is {}", level.size));
    }
    level.size = members;
  }
  return level;
}

}  // namespace dfsim
