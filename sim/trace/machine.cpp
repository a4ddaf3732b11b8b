#include "sim/trace/machine.h"

#include <nlohmann/json.hpp>

namespace dfsim::trace {

std::string describe_machine(const System& system) {
  using Json = nlohmann::ordered_json;
  Json json{{"description", system.description},
            {"compute_unit", system.pe.compute_unit},
            {"memory_unit", system.pe.memory_unit},
            {"pes", system.pes()},
            {"pe_grid", {system.pe.grid.x, system.pe.grid.y}},
            {"other_columns", system.noc.other_columns},
            {"other_rows", system.noc.other_rows},
            {"topology", name_of(system.noc.topology)},
            {"peak_flops_per_s", Json::object()}};
  for (std::size_t index = 0; index < format_count; ++index) {
    const auto format = static_cast<Format>(index);
    if (system.pe.matrix.native(format))
      json["peak_flops_per_s"][name_of(format)] = system.peak(format).real();
  }
  for (const TierId tier : system.memories()) {
    Json controllers = Json::array();
    if (tier != sram) {
      for (const std::vector<Point>& routers : system.tiers[tier].controllers) {
        for (const Point place : routers) controllers.push_back({place.x, place.y});
      }
    }
    json["memories"].push_back({{"name", system.tier_name(tier)},
                                {"capacity_bytes", system.capacity(tier).real()},
                                {"bytes_per_s", system.bandwidth(tier).real()},
                                {"controllers", controllers}});
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace dfsim::trace
