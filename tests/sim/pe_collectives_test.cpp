#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/errors.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// A 16x16 mesh whose links move 32 B and take a hop in each nanosecond. A PE adds 512 words in one.
const std::string among_pes = "system=generic workload.kind=collective workload.among=pes ";
constexpr std::array every_collective{"broadcast",      "gather",     "reduce",    "all-gather",
                                      "reduce-scatter", "all-to-all", "all-reduce"};
constexpr std::array every_noc{"mesh", "torus", "dual-torus", "crossbar"};

double nanoseconds_among_pes(const std::string& collective, const std::string& keys) {
  return time_of(among_pes + "workload.collective=" + collective + " " + keys) * 1e9;
}

TEST(PeCollectives, BroadcastTakesItsBytesOnceAndTheLongestWay) {
  for (const auto& [noc, hops] :
       {std::pair("mesh", 30), {"torus", 16}, {"dual-torus", 16}, {"crossbar", 1}}) {
    EXPECT_NEAR(
        nanoseconds_among_pes("broadcast", fmt::format("workload.bytes=3200B system.noc.topology={}", noc)),
        100 + hops, 1e-6)
        << noc;
  }
}

TEST(PeCollectives, BroadcastCrossesAWafer) {
  EXPECT_NEAR(nanoseconds_among_pes("broadcast", "workload.bytes=3200B system.pe.grid=600x500"),
              100 + 599 + 499, 1e-6);
}

TEST(PeCollectives, GatherIsBoundByTheRootsPort) {
  // Seven pieces of 10 ns follow the nearest one, which comes over one hop.
  for (const char* noc : {"mesh", "crossbar"}) {
    EXPECT_NEAR(
        nanoseconds_among_pes(
            "gather", fmt::format("workload.bytes=2560B mapping.grid=8x1 system.noc.topology={}", noc)),
        71, 1e-6);
  }
  // Then each of three further rows sends its eight pieces.
  EXPECT_NEAR(nanoseconds_among_pes("gather", "workload.bytes=10240B mapping.grid=8x4"), 71 + 241, 1e-6);
}

TEST(PeCollectives, ChainAddsWhileTheWordsPass) {
  // Each of 7 visits is a ramp up, a hop, a ramp down and a cycle to add.
  const std::string row =
      "workload.bytes=3200B system.noc.ramp_latency=2ns mapping.algorithm=ring mapping.grid=8x1";
  EXPECT_NEAR(nanoseconds_among_pes("reduce", row), 7 * 6 + 100, 1e-6);
  // At two words a cycle, the 800 words take longer to add than to move.
  EXPECT_NEAR(nanoseconds_among_pes("reduce", row + " system.pe.vector.rate.fp32=2FLOP/cycle"), 7 * 6 + 400,
              1e-6);
}

TEST(PeCollectives, ShortSumsTakeATreeAndLongOnesAChain) {
  const std::string row = "system.pe.grid=256x1 system.noc.ramp_latency=2ns ";
  // One chain makes 255 visits of 6 ns. Two levels of 16 cross as many links, with 30 visits of 5 ns.
  EXPECT_LE(nanoseconds_among_pes("reduce", row + "workload.bytes=32B"), 255 + 30 * 5 + 2);
  EXPECT_NEAR(nanoseconds_among_pes("reduce", row + "workload.bytes=320000B"), 255 * 6 + 10000, 1e-6);
}

TEST(PeCollectives, CrossbarIsBoundByItsPorts) {
  const std::string sixteen = "workload.bytes=5120B system.noc.topology=crossbar mapping.pe_budget=16 ";
  EXPECT_NEAR(nanoseconds_among_pes("all-to-all", sixteen), 151, 1e-6);
  EXPECT_NEAR(nanoseconds_among_pes("all-gather", sixteen), 151, 1e-6);
  const double adding = 15 * 80 / 512.0;
  EXPECT_NEAR(nanoseconds_among_pes("all-reduce", sixteen + "mapping.algorithm=direct"), 2 * 151 + adding,
              1e-3);
  // Each exchange follows a barrier, and the sum between them has to be started.
  EXPECT_NEAR(nanoseconds_among_pes(
                  "all-reduce",
                  sixteen + "mapping.algorithm=direct system.noc.barrier=50ns system.overhead.kernel=7ns"),
              2 * (50 + 151) + 7 + adding, 1e-3);
}

TEST(PeCollectives, CrossbarsWiresGrowWithDistance) {
  // Opposite corners are 30 places apart, so each place after the first adds 1 ns.
  const std::string wires =
      "workload.bytes=32B system.noc.topology=crossbar system.noc.nearest_latency=10ns "
      "system.noc.hop_latency=39ns ";
  EXPECT_NEAR(nanoseconds_among_pes("broadcast", wires), 40, 1e-6);
  EXPECT_NEAR(nanoseconds_among_pes("broadcast", wires + "mapping.grid=4x4"), 16, 1e-6);
  EXPECT_NEAR(nanoseconds_among_pes("broadcast", wires + "mapping.pe_budget=16"), 16, 1e-6);
}

TEST(PeCollectives, AllToAllOnARowIsBoundByItsMiddleLink) {
  // Each of 8 PEs on one side has a piece of 10 ns for each of 8 on the other.
  const double time = nanoseconds_among_pes("all-to-all", "workload.bytes=5120B mapping.grid=16x1");
  EXPECT_GE(time, 640);
  EXPECT_LE(time, 640 * 1.15);
}

TEST(PeCollectives, OneLineStandsForAll) {
  for (const char* noc : every_noc) {
    for (const char* collective : every_collective) {
      for (const char* algorithm : {"auto", "ring", "tree", "direct"}) {
        const std::string keys = fmt::format(
            "workload.bytes=4200B system.pe.grid=7x6 system.noc.ramp_latency=2ns system.noc.topology={} "
            "mapping.algorithm={}",
            noc, algorithm);
        EXPECT_NEAR(nanoseconds_among_pes(collective, keys),
                    nanoseconds_among_pes(collective, keys + " mapping.disable_passes=[fold-lines]"), 1e-6)
            << collective << " " << keys;
      }
    }
  }
}

TEST(PeCollectives, GoRoundDeadLinksAndLeaveDeadPesOut) {
  const std::string square = "workload.bytes=32B system.pe.grid=4x4 ";
  EXPECT_NEAR(nanoseconds_among_pes("broadcast", square + "system.faults.dead_pes=[3x3]"), 1 + 5, 1e-6);
  EXPECT_NEAR(
      nanoseconds_among_pes("broadcast", square + "mapping.grid=4x1 system.faults.dead_links=[1x0-2x0]"),
      1 + 5, 1e-6);
}

TEST(PeCollectives, RefuseWhatAChipCannotDo) {
  for (const auto& [keys, cause] : {std::pair("chips=2", "one chip"),
                                    {"mapping.grid=17x1", "16x16"},
                                    {"mapping.pe_budget=1", "at least 2"},
                                    {"mapping.algorithm=in-switch", "cannot sum"},
                                    {"mapping.chunks=2", "mapping.chunks"}}) {
    EXPECT_TRUE(mentions(message_of<InputError>([&] { run_line(among_pes + "workload.bytes=1kB " + keys); }),
                         {cause}))
        << keys;
  }
  EXPECT_TRUE(mentions(run_line(among_pes + "workload.bytes=2MiB").refusal.value_or(""), {"sram", "buffer"}));
}

}  // namespace
}  // namespace dfsim::test
