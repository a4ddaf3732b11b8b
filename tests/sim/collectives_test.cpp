#include <fmt/format.h>
#include <gtest/gtest.h>

#include "mapping/choice/choose.h"
#include "sim/simulate.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// Links of 50 GB/s and 500 ns, in a ring unless a test says otherwise.
const std::string collective = "system=generic workload.kind=collective ";
constexpr double hop = 500e-9;
constexpr double rate = 50e9;
constexpr double mebibyte = 1 << 20;

TEST(Collectives, RingAllReduceOf64MebibytesOnEightChips) {
  for (const char* fold : {"true", "false"}) {
    const Metrics metrics =
        run_line(collective + "chips=8 workload.bytes=64MiB mapping.algorithm=ring engine.fold=" + fold)
            .metrics;
    EXPECT_NEAR(metrics.time_s, 2.35581024e-3, 1e-12);
    EXPECT_EQ(metrics.transfers, 112);
  }
}

TEST(Collectives, UnevenPiecesSumToTheBuffer) {
  for (const Count bytes : {1'000'003, 5}) {
    const Scenario scenario =
        scenario_of(fmt::format("{} chips=8 workload.bytes={}B mapping.algorithm=ring", collective, bytes));
    const Strategy& strategy = strategy_of(scenario);
    const Program program = lower(choose_mapping(scenario.job, strategy, scenario.keys).mapping, strategy);
    double carried = 0;
    for (const PortLoad& port : simulate(program, {.fold = false}).loads) carried += port.load.bytes;
    // Each of the 14 steps moves every piece once.
    EXPECT_EQ(carried, 14 * bytes);
  }
}

TEST(Collectives, ChunksHideTheLatencyOfARing) {
  EXPECT_NEAR(time_of(collective +
                      "chips=64 workload.bytes=64MiB mapping.algorithm=ring mapping.chunks=4"),
              126 * mebibyte / rate + hop, 1e-9);
}

TEST(Collectives, FollowTheTopology) {
  const std::string gather =
      collective + "chips=8 workload.bytes=8MiB workload.collective=all-gather system.network.node.topology=";
  constexpr double piece = mebibyte / rate;
  EXPECT_NEAR(time_of(gather + "ring"), 7 * (hop + piece), 1e-10);
  EXPECT_NEAR(time_of(gather + "full"), hop + piece, 1e-10);
  EXPECT_NEAR(time_of(gather + "switch"), hop + 7 * piece, 1e-10);
  // 4x2: one step of 1 MiB along a column, and three of 2 MiB along a row.
  EXPECT_NEAR(time_of(gather + "torus"), 4 * hop + 7 * piece, 1e-10);
}

TEST(Collectives, OnlyAChipsShareLeavesItsNode) {
  // Rings of 4 scatter and gather. The two nodes swap each chip's 16 MiB, at 25 GB/s and 2 us.
  EXPECT_NEAR(time_of(collective + "chips=8 system.network.node.size=4 workload.bytes=64MiB"),
              6 * (hop + 16 * mebibyte / rate) + 2e-6 + 16 * mebibyte / 25e9, 1e-10);
}

TEST(Collectives, MembersOfAFullLevelThatAreNotUsedCostNothing) {
  // Each of two chips sends half of 100 MB over its own link of 50 GB/s.
  EXPECT_NEAR(
      time_of("system=generic chips=2 workload.kind=collective workload.collective=all-gather "
              "workload.bytes=100MB system.network.node.topology=full system.network.node.size=16777216 "
              "system.network.node.bandwidth=50GB/s system.network.node.latency=0s"),
      1e-3, 1e-12);
}

TEST(Collectives, ScheduledAllToAllGoesFromNeighbourToNeighbour) {
  const std::string experts =
      "system=generic model=mixtral-8x7b model.layers=1 mapping.strategy=static workload.batch=8 "
      "mapping.dp=8 "
      "mapping.ep=8 system.network.node.topology=";
  // Each of 8 chips dispatches and combines: round a ring in 4 bundles forward and 3 back, along a line in 7.
  for (const char* row : {"ring", "mesh system.network.node.size=8 system.network.node.shape=8x1"}) {
    const Metrics folded = run_line(experts + row).metrics;
    EXPECT_EQ(folded.transfers, 8 * 2 * 7) << row;
    EXPECT_EQ(folded.time_s, time_of(experts + row + " engine.fold=false")) << row;
  }
}

TEST(Collectives, BroadcastDownATreeTakesItsDepth) {
  EXPECT_NEAR(time_of(collective + "chips=15 workload.bytes=1MiB workload.collective=broadcast "
                                   "system.network.node.topology=full mapping.algorithm=tree"),
              3 * (hop + mebibyte / rate), 1e-10);
}

TEST(Collectives, AllToAllIsLimitedByItsBusiestLink) {
  const auto pieces = [](Count chips, const std::string& network) {
    return time_of(fmt::format("{} chips={} workload.bytes={}MiB workload.collective=all-to-all {}",
                               collective, chips, chips, network)) /
           (mebibyte / rate);
  };
  // A link of a ring carries the pieces for 1 to n / 2 places ahead. The larger ring passes them on in
  // bundles.
  EXPECT_NEAR(pieces(64, ""), 32 * 33 / 2.0, 1);
  EXPECT_NEAR(pieces(4096, "") / (2048 * 2049 / 2.0), 1, 1e-3);
  // The middle of a line carries those of one half for the other.
  const std::string line = "system.network.node.topology=mesh system.network.node.shape=";
  EXPECT_NEAR(pieces(40, line + "40x1 system.network.node.size=40") / (20 * 20), 1, 0.05);
}

class AnyCollective : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Topologies, AnyCollective,
                         testing::Values("ring", "full", "switch", "mesh", "torus"));

TEST_P(AnyCollective, FoldsToTheSameResultAndKeepsItsBound) {
  for (const char* kind : {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast"}) {
    for (const char* algorithm : {"auto", "ring", "tree", "direct"}) {
      // Up to 16 chips SimGrid shares the links; above that they queue packets.
      for (const char* size :
           {"chips=6 workload.bytes=6MiB", "chips=8 workload.bytes=1000003B mapping.chunks=3",
            "chips=20 workload.bytes=5B", "chips=36 workload.bytes=9MiB mapping.chunks=2",
            "chips=24 system.network.node.size=4 workload.bytes=3MiB"}) {
        const std::string line =
            fmt::format("{} system.network.node.topology={} workload.collective={} mapping.algorithm={} {}",
                        collective, GetParam(), kind, algorithm, size);
        SCOPED_TRACE("dfsim run " + line);
        const Metrics folded = run_line(line).metrics;
        const Metrics unfolded = run_line(line + " engine.fold=false").metrics;
        EXPECT_NEAR(folded.time_s, unfolded.time_s, 1e-9 * unfolded.time_s);
        EXPECT_EQ(folded.transfers, unfolded.transfers);
        EXPECT_GE(folded.time_s, folded.bound_s);
      }
    }
  }
}

}  // namespace
}  // namespace dfsim::test
