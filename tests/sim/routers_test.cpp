#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/errors.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// Links of 32 B at 1 GHz.
std::string routers(Count channels, Count flits, const std::string& changes) {
  return fmt::format(
      "system=generic workload.kind=traffic system.noc.virtual_channels={} system.noc.buffer={}B {}",
      channels, 32 * flits, changes);
}

double latency_in_cycles(const std::string& arguments) {
  const Metrics metrics = run_line(arguments).metrics;
  return metrics.transfer_time_s / metrics.transfers * 1e9;
}

TEST(Routers, LatenciesAreThoseOfBookSim) {
  struct Measured {
    const char* mesh;
    Count channels;
    Count flits;
    std::vector<std::pair<double, double>> cycles_by_load;
  };
  const std::vector<Measured> all{
      {"8x8",
       4,
       8,
       {{0.02, 30.3}, {0.1, 31.3}, {0.2, 34.1}, {0.3, 40.9}, {0.35, 46.9}, {0.38, 59.2}, {0.4, 68.5}}},
      {"8x8", 2, 4, {{0.1, 31.4}, {0.2, 34.0}, {0.28, 38.5}}},
      {"8x8", 1, 4, {{0.05, 30.9}, {0.12, 35.3}, {0.16, 44.4}, {0.18, 89.2}}},
      {"16x16", 4, 8, {{0.05, 52.4}, {0.12, 56.9}, {0.16, 63.3}, {0.18, 70.3}, {0.2, 84.9}}}};
  for (const auto& [mesh, channels, flits, cycles_by_load] : all) {
    for (const auto& [load, cycles] : cycles_by_load) {
      // BookSim 2 takes 4 cycles a router. Its packets have 4 flits, and its runs about 4,000 cycles.
      constexpr int seeds = 4;
      double mean = 0;
      for (int seed = 1; seed <= seeds; ++seed) {
        mean +=
            latency_in_cycles(routers(
                channels, flits,
                fmt::format("system.noc.hop_latency=4ns system.noc.ramp_latency=2.5ns workload.bytes=128B "
                            "system.pe.grid={} workload.load={} workload.packets={} workload.seed={}",
                            mesh, load, std::lround(1000 * load), seed))) /
            seeds;
      }
      EXPECT_NEAR(mean / cycles, 1, 0.15) << mesh << ", " << channels << " x " << flits << " at " << load;
    }
  }
}

/// Two PEs send to each other. A hop takes 4 cycles, and a credit 2.
const std::string pair_of_pes = "system.pe.grid=2x1 system.noc.hop_latency=4ns ";

TEST(Routers, StreamWaitsForItsCredits) {
  const std::string stream = pair_of_pes + "workload.packets=100";
  EXPECT_NEAR(time_of(routers(1, 1, stream)) * 1e9, 99 * (4 + 2) + 4 + 1, 1e-6);
  // With room enough, a channel still spends a cycle on each packet's allocation, which a second one hides.
  EXPECT_NEAR(time_of(routers(1, 8, stream)) * 1e9, 99 * 2 + 4 + 1, 1e-6);
  EXPECT_NEAR(time_of(routers(2, 8, stream)) * 1e9, 99 + 4 + 1, 1e-6);
}

TEST(Routers, PacketLongerThanABufferGoesInPieces) {
  // Four pieces of two flits. Each waits for a credit, and only the first for an allocation.
  EXPECT_NEAR(time_of(routers(1, 2, pair_of_pes + "workload.bytes=256B")) * 1e9, 4 + 3 * (3 + 2) + 2, 1e-6);
  EXPECT_NEAR(time_of(routers(1, 6, pair_of_pes + "workload.bytes=768B")) * 1e9, 4 + 24, 1e-6);
}

TEST(Routers, CrossbarWithOneQueueAnInputSuffersHeadOfLineBlocking) {
  // Karol, Hluchyj and Morgan, 1987: it carries 2 - sqrt(2) of its ports' rate.
  const std::string saturated = "system.noc.topology=crossbar system.pe.grid=8x8 workload.packets=4000";
  EXPECT_NEAR(4000e-9 / time_of(routers(1, 8, saturated)), 2 - std::sqrt(2), 0.02);
  EXPECT_GT(4000e-9 / time_of(routers(8, 1, saturated)), 0.75);
}

TEST(Routers, SaturatedTrafficArrivesOnEveryTopologyAndRoundDeadLinks) {
  std::mt19937_64 random(1);
  const auto draw = [&](Count least, Count most) {
    return least + static_cast<Count>(random() % (most - least + 1));
  };
  int delivered = 0;
  for (int seed = 0; seed < 300; ++seed) {
    const Count columns = draw(3, 8);
    const Count rows = draw(3, 8);
    const Count channels = draw(1, 3);
    const Count flits = draw(1, 4);
    const Count bytes = 32 * draw(1, 9);
    const std::string arguments = routers(
        channels, flits,
        fmt::format(
            "system.noc.topology={} system.pe.grid={}x{} workload.bytes={}B system.noc.hop_latency={}ns "
            "system.faults.dead_link_share={} system.faults.seed={} workload.seed={} workload.packets=40",
            std::array{"mesh", "torus", "dual-torus"}.at(seed % 3), columns, rows, bytes, seed % 5,
            seed % 2 * 0.1, seed, seed));
    const Result result = run_line(arguments);
    if (result.refusal) {
      EXPECT_TRUE(mentions(*result.refusal, {"no route"})) << arguments;
      continue;
    }
    EXPECT_EQ(result.metrics.transfers, 40 * columns * rows) << arguments;
    ++delivered;
  }
  EXPECT_GT(delivered, 240);
}

TEST(Routers, TooManyChannelsAreRefused) {
  EXPECT_TRUE(mentions(message_of<InputError>([] { run_line(routers(64, 1, "system.pe.grid=512x512")); }),
                       {"100,663,296 virtual channels", "67,108,864"}));
}

}  // namespace
}  // namespace dfsim::test
