#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/support/ideal.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// A mesh on which only hops take time, 1 ns each, until a test sets another figure.
const std::string bare_mesh =
    "system=generic software=bare mapping.strategy=mesh system.pe.grid=32x32 system.pe.memory=64MB "
    "system.pe.memory_bandwidth=1000PB/s system.pe.matrix.rate.bf16=1000PFLOP/s "
    "system.noc.link_bandwidth=1000PB/s workload.accumulate=bf16 ";
/// On 25 x 25 PEs, each has 4 rows and 8 columns of the matrix. A line has five groups of five.
const std::string vector_product =
    bare_mesh + "mapping.grid=25x25 workload.kind=matmul workload.m=1 workload.k=100 workload.n=200 ";
/// On 10 x 10 PEs, blocks of 2 x 3 and 3 x 4, with their padding.
const std::string matrix_product =
    bare_mesh + "mapping.grid=10x10 workload.kind=matmul workload.m=20 workload.k=25 workload.n=40 ";

double nanoseconds(const std::string& line) {
  return time_of(line) * 1e9;
}

TEST(Mesh, AllReduceTakesALinesHopsAndFewVisits) {
  // Two hops to a group's root, ten to the line's middle, and twelve back.
  EXPECT_NEAR(nanoseconds(vector_product), 24, 0.05);
  // Four visits and the multicast each pass two ramps.
  EXPECT_NEAR(nanoseconds(vector_product + "system.noc.ramp_latency=5ns"), 24 + 5 * 10, 0.05);
  // An instruction for each of the four rows, and one for each visit.
  EXPECT_NEAR(nanoseconds(vector_product + "system.pe.instruction_start=7ns"), 24 + 8 * 7, 0.05);
  EXPECT_NEAR(nanoseconds(vector_product + "software.kernels.exchange_time=100ns"), 24 + 2 * 100, 0.05);
}

TEST(Mesh, SumsStreamThroughAChainAndWaitAtItsRoot) {
  // Each of the two roots takes 16 B twice, and they come back once.
  EXPECT_NEAR(nanoseconds(vector_product + "system.noc.link_bandwidth=1GB/s"), 24 + 5 * 16, 0.05);
}

TEST(Mesh, CannonMultipliesWhileItsBlocksMove) {
  // Five moves of two hops skew the blocks, and ten more come with the products.
  EXPECT_NEAR(nanoseconds(matrix_product), 15 * 2, 0.05);
  EXPECT_NEAR(nanoseconds(matrix_product + "system.noc.topology=torus"), 15, 0.05);
  EXPECT_NEAR(nanoseconds(matrix_product + "system.pe.matrix.rate.bf16=1GFLOP/s"), 5 * 2 + 10 * 48, 0.05);
  EXPECT_NEAR(nanoseconds(matrix_product + "system.pe.instruction_start=10ns"), 5 * 2 + 10 * 60, 0.05);
  // Blocks of 12 B and 24 B share a ramp.
  EXPECT_NEAR(nanoseconds(matrix_product + "system.noc.link_bandwidth=1GB/s"), 15 * (36 + 2), 0.05);
}

TEST(Mesh, DecodingLayerHasTenAllReducesWhateverItsBatchAndHeads) {
  const std::string layer =
      bare_mesh + tiny_llama + "mapping.grid=25x25 workload.kind=decode workload.only=layer ";
  for (const char* more : {"", "workload.batch=8", "model.kv_heads=1", "workload.attention=unfused"})
    EXPECT_NEAR(nanoseconds(layer + more), 10 * 24, 0.1) << more;
}

TEST(Mesh, ExpertsShareTheirAllReduces) {
  // The router and its choice add two.
  EXPECT_NEAR(nanoseconds(bare_mesh + tiny_llama +
                          "mapping.grid=25x25 workload.kind=decode workload.only=layer workload.batch=4 "
                          "model.experts.count=8 model.experts.active=2"),
              12 * 24, 0.1);
}

TEST(Mesh, FoldedEqualsEveryPesMessages) {
  for (const char* grid : {"7x7", "5x8"}) {
    for (const char* step : {"decode", "decode workload.batch=3", "prefill"}) {
      const std::string line = tiny_llama +
                               "system=cs2 mapping.strategy=mesh workload.seq_len=32 mapping.grid=" + grid +
                               " workload.kind=" + step;
      const Metrics folded = run_line(line).metrics;
      const Metrics unfolded = run_line(line + " engine.fold=false").metrics;
      EXPECT_EQ(folded.time_s, unfolded.time_s) << line;
      EXPECT_EQ(folded.transfers, unfolded.transfers) << line;
      EXPECT_NEAR(folded.dynamic_joules / unfolded.dynamic_joules, 1, 1e-9) << line;
      EXPECT_GT(unfolded.events, 10 * folded.events) << line;
    }
  }
}

TEST(Mesh, LayersGoOnToAnotherSquareWhenOneIsFull) {
  // The model has 6.3 MB, and a square of 256 PEs of 16 KiB holds 3.9 MB beside its buffers.
  const std::string line =
      bare_mesh + tiny_llama +
      "system.memory.dram=null mapping.grid=16x16 workload.kind=decode workload.seq_len=1 system.pe.memory=";
  EXPECT_NEAR(nanoseconds(line + "16KiB") - nanoseconds(line + "1MiB"), 16, 0.05);
  EXPECT_TRUE(mentions(run_line(line + "16KiB system.pe.grid=31x31").refusal.value_or(""),
                       {"2 squares of 16x16", "has 1"}));
}

TEST(Mesh, WafersHoldTheModelsThatTheyAreSoldFor) {
  for (const char* kind : {"decode", "prefill"}) {
    for (const char* job : {"system=cs2 model=llama-2-13b", "system=cs3 chips=4 model=llama-3.1-70b"}) {
      const Result result = run_line(std::string(job) + " mapping.strategy=mesh workload.kind=" + kind);
      EXPECT_EQ(result.refusal, std::nullopt) << job;
      EXPECT_EQ(result.scenario.job.system.software.name, "csl");
    }
  }
}

TEST(Mesh, OpenGridIsNearlyTheBestSquare) {
  for (const char* step : {"decode", "decode workload.batch=16", "prefill workload.seq_len=4096"}) {
    const std::string line =
        std::string("system=cs2 model=llama-3.1-8b mapping.strategy=mesh workload.kind=") + step;
    const double chosen = time_of(line);
    for (Count side = 150; side <= 750; side += 100) {
      const Result given =
          run(scenario_of(fmt::format("{} mapping.grid={}x{}", line, side, side)), {.advise = false});
      if (given.refusal) continue;
      EXPECT_LT(chosen, 1.03 * given.metrics.time_s) << line << " " << side;
    }
  }
}

TEST(Mesh, SpeculationSpeedsUpOneUser) {
  const std::string line =
      "system=cs3 chips=6 model=llama-3.1-70b mapping.strategy=mesh workload.kind=decode ";
  EXPECT_LT(time_of(line + "workload.speculative.draft=llama-3.2-1b workload.speculative.acceptance=0.8"),
            time_of(line));
}

TEST(Mesh, GridMustLieOnTheChipsLivePes) {
  EXPECT_TRUE(mentions(message_of<InputError>([] { run_line(vector_product + "mapping.grid=33x4"); }),
                       {"mapping.grid", "32x32"}));
  EXPECT_TRUE(mentions(message_of<InputError>([] {
                         run_line(vector_product + "mapping.grid=32x32 system.faults.dead_pes=[1x1]");
                       }),
                       {"mapping.grid", "1,023 live"}));
}

}  // namespace
}  // namespace dfsim::test
