#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/errors.h"
#include "mapping/choice/choose.h"
#include "mapping/lowering/collectives.h"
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
  EXPECT_NEAR(time_of(collective + "chips=64 workload.bytes=64MiB mapping.algorithm=ring mapping.chunks=4"),
              126 * mebibyte / rate + hop, 1e-9);
}

TEST(Collectives, GatherIsBoundByTheLinksIntoItsRoot) {
  const std::string gather = collective + "chips=8 workload.bytes=8MiB workload.collective=gather ";
  EXPECT_NEAR(time_of(gather + "system.network.node.topology=full"), hop + mebibyte / rate, 1e-11);
  EXPECT_NEAR(time_of(gather + "system.network.node.topology=switch"), hop + 7 * mebibyte / rate, 1e-11);
  // Round a ring, four pieces share the last link on one side, and the farthest has four hops.
  EXPECT_NEAR(time_of(gather), 4 * hop + 4 * mebibyte / rate, 1e-11);
}

TEST(Collectives, ReduceIsABroadcastBackwards) {
  const std::string reduce = collective + "chips=8 workload.bytes=8MiB workload.collective=reduce ";
  // Eight chunks follow each other over seven hops.
  EXPECT_NEAR(time_of(reduce + "mapping.algorithm=ring mapping.chunks=8"), 7 * hop + 14 * mebibyte / rate,
              1e-11);
  EXPECT_NEAR(time_of(reduce + "mapping.algorithm=tree mapping.chunks=1 system.network.node.topology=full"),
              3 * (hop + 8 * mebibyte / rate), 1e-11);
}

TEST(Collectives, FollowTheTopology) {
  const std::string gather =
      collective + "chips=8 workload.bytes=8MiB workload.collective=all-gather system.network.node.topology=";
  constexpr double piece = mebibyte / rate;
  EXPECT_NEAR(time_of(gather + "ring mapping.algorithm=ring mapping.chunks=1"), 7 * (hop + piece), 1e-10);
  // Both ways round: three steps with whole pieces, and one with halves for the chip opposite.
  EXPECT_NEAR(time_of(gather + "ring mapping.chunks=1"), 4 * hop + 3.5 * piece, 1e-10);
  EXPECT_NEAR(time_of(gather + "full"), hop + piece, 1e-10);
  EXPECT_NEAR(time_of(gather + "switch"), hop + 7 * piece, 1e-10);
  // 4x2: one step of 1 MiB along a column, and three of 2 MiB along a row.
  EXPECT_NEAR(time_of(gather + "torus mapping.algorithm=ring mapping.chunks=1"), 4 * hop + 7 * piece, 1e-10);
}

TEST(Collectives, OnlyAChipsShareLeavesItsNode) {
  // Rings of 4 scatter and gather. The two nodes swap each chip's 16 MiB, at 25 GB/s and 2 us.
  EXPECT_NEAR(
      time_of(
          collective +
          "chips=8 system.network.node.size=4 workload.bytes=64MiB mapping.algorithm=ring mapping.chunks=1"),
      6 * (hop + 16 * mebibyte / rate) + 2 * 2e-6 + 16 * mebibyte / 25e9, 1e-10);
}

TEST(Collectives, LargeOnesPipelineTheirLevels) {
  // In turn, the nodes' rings would take 1.5 GiB / 50 GB/s, and the cluster another 0.25 GiB / 25 GB/s.
  const double inside = 1536 * mebibyte / rate;
  const double time =
      time_of(collective + "chips=8 system.network.node.size=4 workload.bytes=1GiB mapping.algorithm=ring");
  EXPECT_GT(time, inside);
  EXPECT_LT(time, 1.03 * inside);
}

TEST(Collectives, ATorusUsesBothDirectionsOfEveryAxis) {
  const std::string torus = collective +
                            "chips=64 workload.bytes=192MiB mapping.chunks=1 workload.collective=all-gather "
                            "system.network.node.topology=torus system.network.node.";
  // A chip takes in 63 pieces of 3 MiB over six links, in two steps along each axis.
  const double closed = 63 * 3 * mebibyte / (6 * rate) + 6 * hop;
  EXPECT_NEAR(time_of(torus + "shape=4x4x4"), closed, 1e-9);
  EXPECT_NEAR(time_of(torus + "dimensions=3 system.network.node.wraps_every=4"), closed, 1e-9);
  // A corner of an open 8x8 has two links, and is seven steps from the end of each axis.
  EXPECT_NEAR(time_of(torus + "wraps_every=16"), 63 * 3 * mebibyte / (2 * rate) + 14 * hop, 1e-9);
}

TEST(Collectives, ATorusWrapsOnlyWhereItIsWhole) {
  const auto closed_axes = [](const std::string& keys, Count chips) {
    const Scenario scenario =
        scenario_of(collective + "chips=2 workload.bytes=1MiB system.network.node.topology=torus " + keys);
    const Network network(scenario.job.system, chips);
    std::string shape;
    for (const NetworkAxis& axis : network.axes())
      shape += fmt::format("{}{} ", axis.size, axis.shape == NetworkAxis::Shape::ring ? "o" : "-");
    return shape;
  };
  EXPECT_EQ(closed_axes("system.network.node.wraps_every=16", 128), "16o 8- ");
  const std::string cubes = "system.network.node.wraps_every=4 system.network.node.dimensions=3";
  EXPECT_EQ(closed_axes(cubes, 32), "4- 4- 2- ");
  EXPECT_EQ(closed_axes(cubes, 192), "12o 4o 4o ");
  EXPECT_EQ(closed_axes(cubes + " system.network.node.size=8960", 64), "28o 20o 16o ");
}

TEST(Collectives, AnOpenRowRunsBothWaysAtAnyLength) {
  for (const Count chips : {4, 16, 17, 10'000}) {
    const Metrics metrics =
        run_line(fmt::format("{} chips={} workload.bytes={}MiB system.network.node.size=20000 "
                             "mapping.algorithm=two-way-ring mapping.chunks=1",
                             collective, chips, chips))
            .metrics;
    const double steps = 2 * real(chips - 1);
    EXPECT_NEAR(metrics.time_s / (steps * (hop + mebibyte / rate)), 1, 1e-7) << chips;
    EXPECT_EQ(metrics.transfers, steps * real(chips)) << chips;
  }
}

TEST(Collectives, ASwitchThatSumsCarriesTheBufferOnce) {
  const std::string line = collective + "chips=8 workload.bytes=8MiB system.network.node.topology=switch ";
  const std::string sums = line + "system.network.node.reduces=true ";
  EXPECT_NEAR(time_of(sums + "mapping.algorithm=in-switch"), 2 * hop + 9 * mebibyte / rate, 1e-10);
  EXPECT_NEAR(time_of(sums), 2 * hop + 9 * mebibyte / rate, 1e-10);
  EXPECT_NEAR(time_of(sums + "software.collectives.algorithms=direct"), 2 * hop + 14 * mebibyte / rate,
              1e-10);
  EXPECT_THROW(time_of(line + "mapping.algorithm=in-switch"), InputError);
  EXPECT_THROW(time_of(line + "software.collectives.algorithms=butterfly"), InputError);
}

TEST(Collectives, ACallIsEagerOrWaitsForThePeakRate) {
  const std::string library =
      collective +
      "chips=4 mapping.algorithm=ring mapping.chunks=1 software.overhead.collective=5us "
      "software.collectives.step_latency=1us software.collectives.efficiency=0.8 "
      "software.collectives.rendezvous=30us software.collectives.eager_efficiency=0.5 workload.bytes=";
  EXPECT_NEAR(time_of(library + "40kB"), 5e-6 + 6 * (hop + 1e-6 + 1e4 / (0.4 * rate)), 1e-10);
  EXPECT_NEAR(time_of(library + "40MB"), 35e-6 + 6 * (hop + 1e-6 + 1e7 / (0.8 * rate)), 1e-10);
}

TEST(Collectives, ALibraryMayDifferAboveTheFirstLevel) {
  // Rings of four inside a node, and three doubling steps among eight nodes. The bytes take under 1 ns.
  EXPECT_NEAR(
      time_of(collective +
              "chips=32 system.network.node.size=4 system.network.node.topology=switch workload.bytes=32B "
              "workload.collective=all-gather software.collectives.algorithms=ring "
              "software.collectives.outer_algorithms=tree software.collectives.outer_step_latency=10us"),
      3 * hop + 3 * 12e-6, 1e-9);
}

TEST(Collectives, ATokenGoesOnceToEachNode) {
  const Scenario scenario =
      scenario_of(collective +
                  "chips=8 system.network.node.size=4 system.network.node.topology=switch "
                  "workload.bytes=64MiB mapping.chunks=1");
  const Mapping mapping = choose_mapping(scenario.job, strategy_of(scenario), scenario.keys).mapping;
  const auto bytes_by_link = [&](Count copies) {
    ProgramBuilder builder(mapping);
    Thread thread{"dispatch"};
    Collectives(builder).run(thread, Collective::all_to_all, Bytes(64 << 20), {8, 1}, {}, copies);
    const RoutineId body = builder.add(Routine{.name = thread.name, .threads = {thread}});
    const Program program = std::move(builder).finish({body});
    std::map<std::string, double> sent;
    for (const PortLoad& port : simulate(program, {.fold = false}).loads)
      sent[program.resources[port.resource].name] += port.port == 0 ? port.load.bytes / (8 * mebibyte) : 0;
    return std::pair(sent["node link"], sent["cluster link"]);
  };
  EXPECT_EQ(bytes_by_link(1), std::pair(48.0, 32.0));
  // The tokens are 16 MiB, and 15 in 16 of them have one of their four experts on the other node.
  EXPECT_EQ(bytes_by_link(4), std::pair(48.0, 15.0));
}

TEST(Collectives, AutoHasNoCliffs) {
  const std::string small = collective + "workload.bytes=8kB system.network.node.topology=switch chips=";
  EXPECT_LT(time_of(small + "17") / time_of(small + "16"), 1.05);
  // Half of the buffer leaves by each of the root's two links of 25 GB/s.
  const double least = 512 * mebibyte / 25e9;
  const double time = time_of(
      "system=wormhole-n150 software=ideal system.network.node.efficiency=1 chips=32 "
      "workload.kind=collective workload.collective=broadcast workload.bytes=1GiB");
  EXPECT_GT(time, least);
  EXPECT_LT(time, 1.06 * least);
}

TEST(Collectives, AutoIsAboutAsFastAsAnyNamedAlgorithm) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the cases have to repeat.
  const auto any_of = [&](const std::vector<std::string>& options) {
    return options[random() % options.size()];
  };
  for (int trial = 0; trial < 200; ++trial) {
    std::string line =
        fmt::format("{} system.network.cluster.reduces=true chips={}", collective, 2 + random() % 39);
    line += fmt::format(" workload.bytes={}B", std::llround(std::pow(2, real(random() % 300) / 10)));
    line += " workload.collective=" + any_of({"all-reduce", "all-gather", "reduce-scatter", "all-to-all",
                                              "broadcast", "gather", "reduce"});
    line += " system.network.node.topology=" +
            any_of({"ring", "full", "switch", "switch system.network.node.reduces=true", "mesh", "torus",
                    "torus system.network.node.dimensions=3"});
    line += any_of({"", "", " system.network.node.size=4", " system.network.node.size=8",
                    " system.network.node.size=64"});
    line += any_of({"", "", " software.collectives.step_latency=2us",
                    " software.collectives.rendezvous=20us software.collectives.eager_efficiency=0.4"});
    const double automatic = time_of(line);
    for (const char* algorithm : {"ring", "two-way-ring", "tree", "direct", "in-switch"})
      EXPECT_LE(automatic, 1.04 * time_of(line + " mapping.algorithm=" + algorithm))
          << line << " against " << algorithm;
  }
}

TEST(Collectives, KeepAStaticScheduleOnEveryNetwork) {
  for (const char* topology : {"ring", "full", "switch", "switch system.network.node.reduces=true", "mesh",
                               "torus", "torus system.network.node.dimensions=3"}) {
    for (const char* size : {"workload.batch=1", "workload.batch=64 system.network.node.size=4",
                             "workload.batch=64 system.network.node.size=64"}) {
      const std::string line = fmt::format(
          "system=generic model=llama-2-7b model.layers=2 mapping.strategy=static mapping.tp=8 "
          "system.network.node.topology={} {}",
          topology, size);
      const double folded = time_of(line);
      EXPECT_NEAR(folded, time_of(line + " engine.fold=false"), 1e-9 * folded) << line;
    }
  }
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
  EXPECT_NEAR(
      time_of(collective + "chips=15 workload.bytes=1MiB workload.collective=broadcast "
                           "system.network.node.topology=full mapping.algorithm=tree mapping.chunks=1"),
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
  for (const char* kind :
       {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast", "gather", "reduce"}) {
    for (const char* algorithm :
         {"auto", "ring", "two-way-ring", "tree", "direct",
          "in-switch system.network.node.reduces=true system.network.cluster.reduces=true"}) {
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
