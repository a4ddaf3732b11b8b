#include <gtest/gtest.h>

#include "sim/simulate.h"
#include "tests/support/ideal.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

std::string refusal_of(const std::string& arguments) {
  return run_line(arguments).refusal.value_or("(it fits)");
}

TEST(Roofline, MatmulTakesTheLongerOfComputeAndMemory) {
  const std::string line =
      ideal_chip +
      "system.memory.dram.bandwidth=100GB/s system.memory.dram.attach=pe "
      "mapping.place.activations=sram workload.kind=matmul workload.k=20000 workload.n=25000 ";
  EXPECT_NEAR(time_of(line + "workload.m=1"), 10e-3, 1e-9);
  EXPECT_NEAR(time_of(line + "workload.m=100"), 100e-3, 1e-9);
}

TEST(Roofline, EnergyIsIdlePowerAsidePerFlopAndByte) {
  const Result result = run_line(ideal_chip +
                                 "system.power.idle=1W system.power.flop=2pJ system.memory.dram.energy=10pJ "
                                 "workload.kind=matmul workload.m=100 workload.k=100 workload.n=100");
  EXPECT_NEAR(result.metrics.dynamic_joules, 2e6 * 2e-12 + 3 * 20'000 * 10e-12, 1e-15);
}

TEST(Capacity, WeightsFitSixteenGibibytesButNotSixteenGigabytes) {
  const std::string line = "model=llama-3.1-8b workload.kind=decode system.memory.dram.capacity=";
  EXPECT_EQ(refusal_of(line + "16GiB"), "(it fits)");
  EXPECT_TRUE(mentions(refusal_of(line + "16GB"), {"dram", "16,060,522,496 B", "60,522,496 B too many"}));
}

TEST(Capacity, RefusalSaysHowManyChipsTheWeightsNeed) {
  EXPECT_TRUE(mentions(refusal_of("model=llama-3.1-70b chips=2 system.memory.dram.capacity=64GiB"),
                       {"weights alone need 3 chips", "It would fit with 3 chips"}));
}

TEST(Capacity, RefusalNamesTheLargestBatchThatFits) {
  // Beside 13.48 GB of weights, 16 GB hold 4 caches of 1,025 x 512 KiB.
  EXPECT_TRUE(mentions(
      refusal_of("model=llama-2-7b workload.kind=decode workload.batch=64 system.memory.dram.capacity=16GB"),
      {"workload.batch=4."}));
}

TEST(Capacity, RefusalFindsABatchThatAGivenMicroBatchAllows) {
  EXPECT_TRUE(
      mentions(refusal_of("model=llama-2-7b workload.kind=decode workload.batch=64 mapping.micro_batch=2 "
                          "system.memory.dram.capacity=16GB"),
               {"workload.batch=4."}));
}

TEST(Capacity, RefusalNamesAnotherStrategyWhereNothingElseHelps) {
  // Dozens of kernels cannot each have a PE on the two chips that this network joins.
  EXPECT_TRUE(mentions(refusal_of(tiny_llama + "mapping.strategy=whole-graph system.pe.grid=2x2 "
                                               "system.network.node.size=2 system.network.cluster=null"),
                       {"It would fit with mapping.strategy=kernels."}));
}

TEST(Capacity, VirtualStagesFitExactlyWhenTheirPeakDoes) {
  for (const char* schedule : {"1f1b", "grouped", "interleaved"}) {
    const std::string line =
        tiny_llama +
        "software=bare workload.kind=train workload.batch=16 mapping.micro_batch=1 mapping.recompute=none "
        "model.max_positions=512 mapping.optimizer=resident mapping.virtual_stages=2 "
        "mapping.layers_per_stage=[2,1,1,0] mapping.schedule=" +
        schedule;
    const auto peak = static_cast<Count>(run_line(line).metrics.peak_bytes.at(0));
    const auto with = [&](Count bytes) {
      return line + " system.memory.dram.capacity=" + std::to_string(bytes) + "B";
    };
    EXPECT_EQ(refusal_of(with(peak)), "(it fits)") << schedule;
    EXPECT_TRUE(mentions(refusal_of(with(peak - 1)), {"1 B short"})) << schedule;
  }
}

TEST(Choices, ChipsAreDividedSoThatAGivenMicroBatchIsPossible) {
  const Mapped mapped(tiny_llama + "workload.kind=train chips=8 workload.batch=8 mapping.micro_batch=4");
  EXPECT_EQ(mapped.mapping.settings.dp, 2);
}

class EveryStrategy : public testing::TestWithParam<const char*> {
 protected:
  static std::string strategy() { return std::string(" mapping.strategy=") + GetParam() + " "; }
};
INSTANTIATE_TEST_SUITE_P(Strategies, EveryStrategy,
                         testing::Values("whole-graph", "weight-streaming", "sections", "pipeline", "static",
                                         "kernels", "mesh"));

TEST_P(EveryStrategy, ResidentDataMovesNothingOffChip) {
  const Result result = run_line(tiny_llama + strategy() +
                                 "workload.kind=decode mapping.place.weights=sram mapping.place.kv=sram "
                                 "mapping.place.activations=sram");
  EXPECT_EQ(result.metrics.moved_bytes.at(0), 0);
}

TEST_P(EveryStrategy, WeightsStreamOnceFromAnEdgeOrAStackedTier) {
  // The layers with their norms, one row of the embedding, the last norm and the head.
  const double bytes = 2 * (4 * (tiny_layer_weights + 2 * 256) + 256 + 256 + 256 * 1000);
  for (const char* attach : {"edge", "pe"}) {
    const Result result = run_line(tiny_llama + strategy() +
                                   "workload.kind=decode mapping.place.weights=dram mapping.place.kv=sram "
                                   "mapping.place.activations=sram system.memory.dram.bandwidth=1GB/s "
                                   "system.memory.dram.attach=" +
                                   attach);
    EXPECT_NEAR(result.metrics.moved_bytes.at(0), bytes, 1e-4 * bytes) << attach;
    EXPECT_GE(result.metrics.time_s, bytes / 1e9) << attach;
  }
}

TEST_P(EveryStrategy, StackedTierEscapesTheNocsEdge) {
  const std::string line =
      strategy() +
      "workload.kind=matmul workload.m=1 workload.k=8192 workload.n=8192 "
      "mapping.place.weights=dram system.memory.dram.bandwidth=50TB/s system.memory.dram.attach=";
  // At most 64 links of 32 GB/s cross the edge of a 16 x 16 mesh.
  const double through_the_edge = 2 * 8192 * 8192 / (64 * 32e9);
  EXPECT_GE(time_of(line + "edge"), through_the_edge);
  EXPECT_LT(time_of(line + "pe"), through_the_edge / 2);
}

TEST(Strategies, NoneEscapesTheHostsTimeToLoadItsSamples) {
  // 4,096 samples at 1 ms each take far longer than the wafer does.
  const std::string line =
      "system=cs2 model=bert-base workload.kind=train workload.batch=4096 workload.seq_len=128 "
      "mapping.place.weights=memoryx mapping.place.activations=sram mapping.micro_batch=1024 "
      "mapping.recompute=full "
      "system.host.load_time=1ms system.host.token_load_time=0s mapping.strategy=";
  for (const char* strategy : {"weight-streaming", "kernels mapping.disable_passes=fuse-pointwise", "static"})
    EXPECT_NEAR(time_of(line + strategy), 4.096, 1e-9) << strategy;
  for (const char* strategy : builtin_strategies) {
    EXPECT_NEAR(time_of(tiny_llama +
                        "workload.kind=train workload.batch=4 workload.seq_len=16 mapping.dp=1 mapping.pp=1 "
                        "system.host.load_time=1s mapping.strategy=" +
                        strategy),
                4, 1e-9)
        << strategy;
  }
}

TEST(Strategies, NoneEscapesTheCostOfSamplingEachSequence) {
  for (const char* strategy : builtin_strategies) {
    const std::string line = tiny_llama +
                             "workload.kind=decode workload.batch=4 mapping.micro_batch=1 mapping.dp=1 "
                             "system.overhead.sample=1s mapping.strategy=" +
                             strategy;
    EXPECT_NEAR(time_of(line), 4, 0.01) << strategy;
  }
}

TEST(ShareOfPeak, CountsOnlyTheScoresThatACausalMaskLeaves) {
  // One PE of 1 TFLOP/s that does nothing but multiply is always at its peak.
  const Result result = run_line(ideal_chip + tiny_llama +
                                 "workload.seq_len=8192 mapping.place.weights=sram mapping.place.kv=sram "
                                 "mapping.place.activations=sram");
  EXPECT_GT(result.rates.flops_per_s, 1.5e12);
  EXPECT_NEAR(result.rates.share_of_peak.value_or(0), 1, 1e-3);
}

/// A layer's forward pass over one sequence of 64 tokens, at 1 TFLOP/s.
constexpr double layer_time = (2 * 64 * tiny_layer_weights + 4 * 64 * 64 * 256) / 1e12;
const std::string four_stages = ideal_chip + tiny_llama +
                                "workload.seq_len=64 workload.head_tokens=0 workload.attention=unfused "
                                "workload.batch=20 mapping.micro_batch=1 mapping.layers_per_stage=[1,1,1,1] "
                                "mapping.place.weights=sram mapping.place.activations=sram ";

TEST(Pipeline, EqualStagesTakeItemsPlusStagesLessOne) {
  for (const char* strategy : {"pipeline", "static", "kernels"}) {
    EXPECT_NEAR(time_of(four_stages + "mapping.place.kv=sram mapping.strategy=" + strategy) / layer_time,
                20 + 4 - 1, 0.01)
        << strategy;
  }
}

TEST(Pipeline, SlowLinkDelaysItemsButNotTheirPace) {
  const std::string line = four_stages +
                           "mapping.place.kv=sram mapping.strategy=kernels system.network.node.size=2 "
                           "system.network.cluster.bandwidth=1000PB/s system.network.cluster.latency=1ms";
  EXPECT_NEAR(time_of(line), (20 + 4 - 1) * layer_time + 1e-3, 0.01 * layer_time);
}

TEST(Pipeline, UnequalStagesFold) {
  for (const char* kind : {"prefill", "decode", "train"}) {
    const Result result = run_line(
        std::string(
            "model=gpt2-small workload.batch=100000 workload.seq_len=4 mapping.micro_batch=1 mapping.pp=4 "
            "workload.kind=") +
        kind);
    EXPECT_GT(result.metrics.time_s, 0) << kind;
    EXPECT_LT(result.metrics.events, 100'000) << kind;
  }
}

TEST(Pipeline, SchedulesDifferAsTheirSlotsSay) {
  const auto length = [](const char* schedule) {
    return time_of(four_stages +
                   "workload.kind=train mapping.strategy=pipeline mapping.schedule=" + schedule) /
           layer_time;
  };
  // Forward takes 1 and backward 2. Grouped, there are 20 + 2 x 3 forward slots of which 3 are empty, and as
  // many backward ones. Interleaved, all slots after the first 4 hold a backward pass somewhere.
  EXPECT_NEAR(length("1f1b"), (20 + 3) * 3, 0.01);
  EXPECT_NEAR(length("grouped"), (20 + 3) * 1 + (20 + 3) * 2, 0.01);
  EXPECT_NEAR(length("interleaved"), 4 * 1 + (2 * 20 + 2) * 2, 0.01);
}

TEST(Pipeline, GroupedStashesMoreThanInterleaved) {
  const auto micro_batches_stashed = [](const char* schedule) {
    Mapped mapped(four_stages + "workload.kind=train mapping.strategy=pipeline mapping.schedule=" + schedule);
    double bytes = simulate(mapped.lowered()).peak_bytes.at({0, sram});
    for (const Resident& resident : mapped.mapping.residents)
      bytes -= resident.chip == 0 ? resident.bytes.real() : 0;
    return bytes / mapped.mapping.stages[0].stash.real();
  };
  EXPECT_EQ(micro_batches_stashed("grouped"), 2 * 4 - 1);
  EXPECT_EQ(micro_batches_stashed("interleaved"), 4);
}

TEST(WholeGraph, ShuffledPlacementSlowsAModelThatIsBoundByCommunication) {
  const std::string line = tiny_llama +
                           "system.pe.grid=64x64 system.compiler.max_kernel_pes=1 system.pe.memory=8MiB "
                           "system.noc.link_bandwidth=10MB/s workload.batch=64 workload.seq_len=16 "
                           "mapping.strategy=whole-graph ";
  const Metrics adjacent = run_line(line).metrics;
  ASSERT_GT(adjacent.time_by_cause[index_of(Cause::noc)], 0.9 * adjacent.time_s);
  for (const char* seed : {"1", "2", "3"})
    EXPECT_GT(time_of(line + "mapping.placement=shuffled mapping.seed=" + seed), 1.2 * adjacent.time_s);
}

TEST(WeightStreaming, EachMicroBatchStreamsTheWeightsAgain) {
  const std::string line =
      tiny_llama +
      "software=bare mapping.strategy=weight-streaming workload.batch=4 workload.seq_len=1 "
      "workload.head_tokens=0 mapping.micro_batch=";
  const auto moved = [&](const char* size) { return run_line(line + size).metrics.moved_bytes.at(0); };
  EXPECT_EQ(moved("1") - moved("4"), 3 * 2 * 4 * (tiny_layer_weights + 2 * 256));
}

TEST(Sections, LevelDecidesHowManyLoadsAStepPays) {
  const auto loads = [](const std::string& level) {
    const std::string line =
        tiny_llama + "workload.seq_len=16 mapping.strategy=sections mapping.level=" + level;
    return time_of(line + " system.overhead.section=1s") - time_of(line);
  };
  // The look-up, 11 operators or 2 modules a layer, and the head's norm, product and sampling.
  EXPECT_NEAR(loads("O0"), 1 + 4 * 11 + 3, 1e-9);
  EXPECT_NEAR(loads("O1"), 1 + 4 * 2 + 1, 1e-9);
  EXPECT_NEAR(loads("O3"), 1, 1e-9);
}

TEST(DaBench, TrainingIntensityIsSixFlopsAWeightAndTokenOverBytes) {
  // With one token the stash is under 1% of the 4 bytes a weight.
  const Result result = run_line(tiny_llama + "workload.kind=train workload.seq_len=1");
  EXPECT_NEAR(result.arithmetic_intensity, 6.0 / 4, 0.015);
  EXPECT_LT(result.arithmetic_intensity, 6.0 / 4);
}

}  // namespace
}  // namespace dfsim::test
