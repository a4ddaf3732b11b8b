#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>

#include "arch/network.h"
#include "arch/read_system.h"
#include "arch/software.h"
#include "base/quantity.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

std::size_t hops(const std::string& wiring, Count chips, Count from, Count to) {
  const System system = scenario_of("system=generic " + wiring).job.system;
  return std::ranges::count(Network(system, chips).route(from, to), true, &NetworkHop::adds_latency);
}

TEST(SystemPresets, EveryParameterHasASourceOrARange) {
  int parameters = 0;
  for (const std::string_view name : system_catalog().names()) {
    for (const Entry& entry : system_catalog().resolve(std::string(name))) {
      if (entry.text.empty() || std::isdigit(entry.text[0]) == 0 || entry.key.ends_with("description"))
        continue;
      ++parameters;
      const bool backed = entry.evidence == Evidence::source ? !entry.note.empty()
                                                             : !entry.low.empty() && !entry.high.empty();
      EXPECT_TRUE(backed) << name << ": " << entry.key;
    }
  }
  EXPECT_GT(parameters, 200);
}

TEST(SoftwarePresets, EachCanBeReadAndHasItsUncertainValuesWithinTheirRanges) {
  int parameters = 0;
  for (const std::string_view name : software_catalog().names()) {
    const Scenario scenario = scenario_of("system=generic software=" + std::string(name));
    EXPECT_EQ(scenario.job.system.software.name, name);
    for (const Entry& entry : scenario.keys.section("software")) {
      if (entry.low.empty()) continue;
      ++parameters;
      const auto number = [&](const std::string& text) {
        return parse_quantity(text, spec_of(entry.key)->type.dimension, scenario.job.system.clock);
      };
      EXPECT_LE(number(entry.low), number(entry.text)) << name << ": " << entry.key;
      EXPECT_LE(number(entry.text), number(entry.high)) << name << ": " << entry.key;
    }
  }
  EXPECT_GT(parameters, 20);
}

TEST(SystemPresets, GroqChipHasItsDatasheetParameters) {
  const System system = scenario_of("system=groqchip").job.system;
  EXPECT_EQ(system.capacity(sram).real(), 230'000'000);
  EXPECT_EQ(system.bandwidth(sram).real(), 80e12);
  EXPECT_DOUBLE_EQ(system.network.at(0).latency.real(), 722e-9);
}

TEST(System, OverridesChangeOnlyTheirOwnParameters) {
  const System system = scenario_of("system=generic system.pe.grid=4x2 system.clock=2GHz").job.system;
  EXPECT_EQ(system.peak(Format::bf16).real(), 8 * 1024 * 2e9);
  EXPECT_EQ(system.capacity(sram).real(), 8 << 20);
  EXPECT_EQ(system.tiers.at(0).bandwidth.real(), 1e12);
}

TEST(System, PeBudgetTakesItsShareOfSramAndLeavesDramWhole) {
  const System system = scenario_of("system=generic mapping.pe_budget=64").job.system;
  EXPECT_EQ(system.capacity(sram).real(), 64 << 20);
  EXPECT_EQ(system.capacity(0).real(), 0x1p36);
}

TEST(Network, RoutesAreShortest) {
  EXPECT_EQ(hops("system.network.node.topology=ring", 8, 0, 3), 3);
  EXPECT_EQ(hops("system.network.node.topology=ring", 8, 0, 7), 1);
  EXPECT_EQ(hops("system.network.node.topology=full", 8, 0, 5), 1);
  EXPECT_EQ(hops("system.network.node.topology=switch", 8, 0, 5), 1);
  EXPECT_EQ(hops("system.network.node.topology=mesh", 16, 0, 15), 3 + 3);
  EXPECT_EQ(hops("system.network.node.topology=torus", 16, 0, 15), 1 + 1);
}

}  // namespace
}  // namespace dfsim::test
