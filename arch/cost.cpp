#include "arch/cost.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "arch/network.h"
#include "arch/system_schema.h"

namespace dfsim {
namespace {

constexpr double giga = 1e9;
constexpr double tera = 1e12;

/// Formats share a datapath, which is as large as the most demanding of them needs.
double sixteen_bit_rate(const Datapath& path) {
  double rate = 0;
  for (std::size_t format = 0; format < format_count; ++format)
    rate = std::max(rate, path.rates.at(format).real() * bytes_per_element(static_cast<Format>(format)) / 2);
  return rate;
}

double pe_area(Reader& in, const System& system) {
  const ProcessingElement& pe = system.pe;
  const double links = system.noc.topology == NocTopology::crossbar ? 1 : 4;
  const Bandwidth ports = pe.memory_bandwidth + system.noc.link_bandwidth * links;
  return in.number("cost.pe_mm2") +
         in.number("cost.logic_mm2_per_tflops") *
             (sixteen_bit_rate(pe.matrix) + sixteen_bit_rate(pe.vector)) / tera +
         in.number("cost.sram_mm2_per_mib") * pe.memory.real() / (1 << 20) +
         in.number("cost.port_mm2_per_tb_s") * ports.real() / tera;
}

/// Of one chip's links to the others, and of the switch ports that they end in.
struct Links {
  Bandwidth on_chip;
  Bandwidth on_switches;
};

Links links_of(const System& system, Count chips) {
  const Network network(system, chips);
  Links links;
  for (const NetworkAxis& axis : network.axes()) {
    const Bandwidth link = axis.level->bandwidth;
    if (axis.shape == NetworkAxis::Shape::switched) {
      links.on_chip += link;
      links.on_switches += link;
    } else {
      links.on_chip += link * (axis.shape == NetworkAxis::Shape::full ? axis.size - 1 : 2);
    }
  }
  return links;
}

/// The usual estimate, which takes off what the rim cuts through. It fails for dies near the wafer's own
/// size, where the inscribed square is what can be used.
double dies_a_wafer(double area_mm2) {
  constexpr double diameter = 300;
  const double round = std::numbers::pi * diameter * (diameter / 4 / area_mm2 - 1 / std::sqrt(2 * area_mm2));
  return std::max(round, diameter * diameter / 2 / area_mm2);
}

}  // namespace

DesignCost cost_of(const Keys& keys, const System& system, Count chips) {
  Reader in(keys, system_schema());
  const Links links = links_of(system, chips);
  double usd = in.number("cost.package_usd") +
               in.number("cost.link_usd_per_gb_s") * (links.on_chip + links.on_switches).real() / giga;
  Bandwidth off_chip = links.on_chip + system.host.bandwidth;
  for (const MemoryTier& tier : system.tiers) {
    const std::string key = "memory." + tier.name;
    const Bandwidth bandwidth = tier.bandwidth * (tier.duplex ? 2 : 1);
    usd += (in.number(key + ".usd_per_gb") * tier.capacity.real() +
            in.number(key + ".usd_per_gb_s") * (bandwidth + tier.update_bandwidth).real()) /
           giga;
    if (tier.attach == Attach::edge) off_chip += bandwidth;
  }

  // Poisson yield. The cap keeps the cost of an absurd design finite.
  const double defects_per_mm2 = in.number("cost.defects_per_cm2") / 100;
  const auto tries_for_a_good = [&](double area) { return std::exp(std::min(defects_per_mm2 * area, 50.0)); };
  const double one_pe = pe_area(in, system);
  const double io = in.number("cost.io_mm2_per_gb_s") * off_chip.real() / giga;
  // The grid is read again, since a PE that mapping.pe_budget leaves out is still paid for.
  const double die = real(in.grid("pe.grid").size()) * one_pe * tries_for_a_good(one_pe) + io;
  if (die > 0) usd += in.number("cost.wafer_usd") / dies_a_wafer(die) * tries_for_a_good(io);
  return {die * 1e-6 * real(chips), usd * real(chips)};
}

}  // namespace dfsim
