#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/ideal.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

const std::string slow_memory =
    ideal_chip + "system.memory.dram.attach=pe system.memory.dram.bandwidth=1GB/s ";
const std::string product = "workload.kind=matmul workload.m=1000 workload.k=1000 workload.n=1000 ";

double off_chip_bytes(const std::string& arguments) {
  return run_line(arguments).metrics.moved_bytes[0];
}

TEST(Formats, WeightsMoveWithTheirScales) {
  const std::string line = slow_memory +
                           "mapping.place.activations=sram workload.kind=matmul workload.m=1 workload.k=1024 "
                           "workload.n=1024 workload.weights=";
  constexpr double values = 1024 * 1024;
  EXPECT_EQ(off_chip_bytes(line + "mxfp8"), values + values / 32);
  EXPECT_EQ(off_chip_bytes(line + "nvfp4"), values / 2 + values / 16);
  EXPECT_EQ(off_chip_bytes(line + "mxfp4"), values / 2 + values / 32);
  EXPECT_EQ(off_chip_bytes(line + "int4"), values / 2 + values / 128 * 2);
}

TEST(Formats, OnlyRoutedExpertsTakeTheirOwn) {
  const std::string line = slow_memory + tiny_llama +
                           "model.experts.count=8 model.experts.active=2 model.experts.ffn=512 "
                           "workload.kind=decode workload.batch=4 workload.routing=even ";
  // Four tokens that are dealt out evenly touch all eight experts, of three matrices each, in four layers.
  EXPECT_EQ(off_chip_bytes(line) - off_chip_bytes(line + "workload.expert_weights=fp8"),
            4 * 8 * 3 * 256 * 512);
}

TEST(OneOperator, DecodingAttentionReadsOneLayersCache) {
  const std::string line = slow_memory +
                           "mapping.place.activations=sram model=llama-3.1-405b workload.kind=decode "
                           "workload.only=attention workload.batch=4 workload.seq_len=10000";
  // The model is far larger than the memory. It has 8 KV heads of 128.
  const double expected = 4 * 10'000 * 2 * 8 * 128 * 2 / 1e9;
  EXPECT_NEAR(time_of(line), expected, 1e-3 * expected);
}

TEST(FusedAttention, MaskHalvesTheProductsAndEachBlockPaysItsRamp) {
  const std::string line = compute_only + tiny_llama +
                           "workload.only=attention workload.attention=fused workload.seq_len=4096 "
                           "software.kernels.attention_block=128 ";
  const double unmasked = 2 * 2.0 * 4096 * 4096 * 256 / 1e12;
  EXPECT_NEAR(time_of(line), unmasked / 2, 1e-3 * unmasked);
  // Four heads have 32 blocks each.
  EXPECT_NEAR(time_of(line + "system.pe.matrix.attention_ramp=1us") - time_of(line), 4 * 32 * 1e-6, 1e-9);
}

TEST(FusedAttention, HeadsAreGatheredInWavesAndFewAreSplit) {
  const std::string line = compute_only + tiny_llama +
                           "system.pe.grid=3x1 system.noc.hop_latency=0s system.pe.gather_rate=1MB/s "
                           "model.kv_heads=1 workload.kind=decode workload.only=attention "
                           "workload.attention=fused workload.seq_len=9999 workload.batch=";
  const double head = 10'000 * 2 * 64 * 2 / 1e6;
  for (const auto& [sequences, heads] :
       {std::pair("1", 1.0 / 3), std::pair("2", 1.0), std::pair("3", 1.0), std::pair("4", 2.0)})
    EXPECT_NEAR(time_of(line + sequences), heads * head, 1e-3 * head) << sequences;
}

TEST(Kernel, PaysItsLaunchItsRampAndTheTrafficThatIsNotHidden) {
  // The product computes for 2 ms, and moves 6 MB in 6 ms.
  EXPECT_NEAR(
      time_of(slow_memory + product +
              "software.overhead.kernel=30us system.pe.matrix.ramp_time=4us system.pe.exposed_traffic=0.25"),
      34e-6 + 6e-3 + 0.25 * 2e-3, 1e-9);
}

TEST(Kernel, WideActivationsAreQuantisedFirst) {
  const std::string line =
      slow_memory + product + "system.pe.matrix.rate.fp8=2TFLOP/s workload.precision=fp8 ";
  EXPECT_EQ(off_chip_bytes(line), 3e6);
  // Two wide reads and a narrow write come first, and the output is wide.
  EXPECT_EQ(off_chip_bytes(line + "software.kernels.activations=bf16"),
            (2 + 2 + 1) * 1e6 + (1 + 1 + 2) * 1e6);
}

TEST(Kernel, PowerLimitLowersTheClockAndTheVoltage) {
  // At full speed the PE draws 100 W. Power goes with the cube of the clock, until the voltage is two thirds.
  const std::string line = compute_only + product + "system.power.idle=10W system.power.flop=100pJ ";
  EXPECT_NEAR(time_of(line + "system.power.limit=120W"), 2e-3, 1e-8);
  EXPECT_NEAR(time_of(line + "system.power.limit=61.2W"), 2e-3 / 0.8, 1e-8);
  EXPECT_NEAR(time_of(line + "system.power.limit=20W"), 2e-3 / (0.1 * 9 / 4), 1e-8);
}

TEST(Kernel, ActivationsCrossTheBisectionOfAMeshAndTwiceAsManyLinksOfATorus) {
  const std::string line = compute_only + product +
                           "system.pe.grid=4x4 system.noc.hop_latency=0s system.noc.link_bandwidth=1MB/s "
                           "system.noc.topology=";
  const double crossbar = time_of(line + "crossbar");
  const double quarter = 2e6 / 4;
  EXPECT_NEAR(time_of(line + "mesh") - crossbar, quarter / 4e6, 1e-6);
  EXPECT_NEAR(time_of(line + "torus") - crossbar, quarter / 8e6, 1e-6);
}

TEST(SpareSram, SavesTrafficUnderEveryStrategy) {
  for (const char* strategy : builtin_strategies) {
    const auto moved_with = [&](const char* memory) {
      return off_chip_bytes(
          std::string("system=generic software=ideal model=llama-3.2-1b workload.kind=decode ") +
          "mapping.strategy=" + strategy + " system.pe.memory=" + memory);
    };
    // Half of the 256 x 4 MiB that are added is put to use, and a quarter of that may hold prefetched
    // weights.
    const double saved = moved_with("1MiB") - moved_with("5MiB");
    EXPECT_GT(saved, 0.7 * 0x1p29) << strategy;
    EXPECT_LT(saved, 0x1p30) << strategy;
  }
}

TEST(SpareSram, PrefetchingHidesLaunchesBehindTheWeights) {
  const std::string line = slow_memory + tiny_llama +
                           "mapping.place.activations=sram mapping.place.weights=dram workload.kind=decode "
                           "workload.seq_len=1 software.overhead.kernel=10us ";
  const double weights = 2 * (4 * tiny_layer_weights + 1000 * 256) / 1e9;
  // Each layer has more than six kernels.
  EXPECT_GT(time_of(line), weights + 4 * 6 * 10e-6);
  const double hidden = time_of(line + "software.spare_sram.prefetches=true");
  EXPECT_GE(hidden, weights);
  EXPECT_LT(hidden, weights + 60e-6);
}

TEST(Software, ReservedMemoryHoldsNothing) {
  // The weights take 16.06 GB.
  const std::string line =
      "model=llama-3.1-8b workload.kind=decode software=bare "
      "system.memory.dram.capacity=20GB software.memory.reserved_share=";
  EXPECT_FALSE(run_line(line + "0.15").refusal);
  EXPECT_TRUE(run_line(line + "0.2").refusal);
}

}  // namespace
}  // namespace dfsim::test
