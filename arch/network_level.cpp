#include "arch/network_level.h"

#include <fmt/format.h>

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
             "Columns x rows of a mesh or torus; by default the squarest"},
            {"network.*.bandwidth", bandwidth, "", "A chip's link, each way"},
            {"network.*.latency", time, "0 s", "A hop"},
            {"network.*.efficiency", share(), "1", "The share of the bandwidth that payload achieves"},
            {"network.*.energy", energy, "0 J", "Energy a byte and hop"},
            };
}

NetworkLevel read_level(Reader& in, const std::string& name) {
  const std::string key = "network." + name + ".";
  NetworkLevel level{.name = name,
                     .size = in.count_or(key + "size", 0),
                     .topology = in.choice<Topology>(key + "topology"),
                     .bandwidth = in.get<Bandwidth>(key + "bandwidth"),
                     .latency = in.get<Seconds>(key + "latency"),
                     .efficiency = in.number(key + "efficiency"),
                     .energy = in.get<Joules>(key + "energy")};
  if (in.has(key + "shape")) {
    level.shape = in.grid(key + "shape");
    if (level.size != 0 && level.size != level.shape->size()) {
      in.entry(key + "shape").reject(fmt::format("the level's size is {}", level.size));
    }
    level.size = level.shape->size();
  }
  return level;
}

}  // namespace dfsim
