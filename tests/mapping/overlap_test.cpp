#include <gtest/gtest.h>

#include "tests/support/ideal.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// Between two chips, an all-reduce takes as long as its buffer needs on one link, and a gather half as long.
const std::string two_chips = compute_only + tiny_llama +
                              "system.network.node.topology=full mapping.strategy=kernels "
                              "workload.attention=fused workload.seq_len=1024 ";
const std::string training = two_chips + "workload.kind=train workload.batch=2 mapping.micro_batch=1 ";
/// With the tables, and the norms' scales.
constexpr double tiny_weights = 4 * (tiny_layer_weights + 2 * 256) + 2 * 1000 * 256 + 256;

/// How much longer the run takes on links of 10 GB/s than on endless ones, in bytes at that rate.
double exposed_bytes(const std::string& line) {
  return (time_of(line + " system.network.node.bandwidth=10GB/s") - time_of(line)) * 1e10;
}

TEST(Overlap, GradientsTravelBesideTheBackwardPass) {
  const std::string line =
      training + "mapping.dp=2 software.kernels.gradients=bf16 mapping.optimizer=resident ";
  EXPECT_NEAR(exposed_bytes(line), 2 * tiny_weights, 1e3);
  // A layer's backward pass is far longer than a sum, so little but the embedding's is left.
  const double left = exposed_bytes(line + "software.overlap.dp=true");
  EXPECT_GE(left, 2 * 1000 * 256 * 0.99);
  EXPECT_LE(left, 2 * (1000 * 256 + tiny_layer_weights) * 1.01);
}

TEST(Overlap, CollectiveTakesItsShareOfThePes) {
  const std::string line = training +
                           "mapping.dp=2 software.kernels.gradients=bf16 mapping.optimizer=resident "
                           "software.overlap.dp=true ";
  const double left = exposed_bytes(line);
  EXPECT_NEAR(exposed_bytes(line + "software.overlap.pe_share=0.25") - left, 0.25 * (2 * tiny_weights - left),
              0.02 * tiny_weights);
}

TEST(Overlap, OnlyOnePieceOfATpCollectiveIsExposed) {
  const std::string line = training + "mapping.tp=2 mapping.sequence_parallel=false ";
  const double whole = exposed_bytes(line);
  // Four all-reduces a layer and sequence, and a few for the embedding and the head.
  EXPECT_GE(whole, 2 * 4 * 4 * 1024 * 256 * 2);
  EXPECT_LE(whole, 2 * (4 * 4 + 3) * 1024 * 256 * 2);
  const double pieces = exposed_bytes(line + "software.overlap.tp_pieces=4");
  EXPECT_GE(pieces, whole / 4 * 0.99);
  EXPECT_LE(pieces, whole / 4 + 2 * 2 * 1024 * 256 * 2);
}

TEST(Overlap, AllToAllsHideBehindTheirLayer) {
  const std::string line = training +
                           "model.experts.count=4 model.experts.active=1 model.experts.ffn=512 mapping.dp=2 "
                           "mapping.ep=2 ";
  // Each of a layer's four all-to-alls sends half of the tokens.
  EXPECT_NEAR(exposed_bytes(line) - exposed_bytes(line + "software.overlap.ep=true"), 4 * 4 * 512 * 256 * 2,
              1e4);
}

TEST(Fsdp, GathersWeightsTwiceAndScattersGradientsOnce) {
  const std::string line = training + "mapping.dp=2 mapping.fsdp=2 software.kernels.gradients=bf16 ";
  EXPECT_NEAR(exposed_bytes(line), 3 * tiny_weights, 1e3);
  EXPECT_NEAR(exposed_bytes(line + "mapping.fsdp_stage=2"), 2 * tiny_weights, 1e3);
}

TEST(Fsdp, HoldsWhatReplicasCannot) {
  // 8 billion weights take 16 B each with their gradients and Adam's state, which is twice a chip's memory.
  const std::string line =
      "system=generic model=llama-3.1-8b workload.kind=train workload.batch=8 workload.seq_len=512 chips=8 "
      "mapping.dp=8 mapping.optimizer=resident mapping.micro_batch=1 mapping.fsdp=1 ";
  EXPECT_TRUE(run_line(line).refusal);
  const double held = run_line(line + "mapping.fsdp=8").metrics.peak_bytes.at(0);
  EXPECT_GT(held, 8.03e9 * 16 / 8);
  EXPECT_LT(held, 8.03e9 * 16 / 8 + 10e9);
}

TEST(ContextParallelism, HalvesAPromptsWorkAndGathersItsKeysAndValues) {
  const std::string line = two_chips + "workload.kind=prefill ";
  EXPECT_NEAR(time_of(line + "mapping.cp=2") / time_of(line), 0.5, 0.01);
  EXPECT_NEAR(exposed_bytes(line + "mapping.cp=2"), 4 * 512 * 2 * 256 * 2, 1e3);
}

TEST(ContextParallelism, DecodingSumsOneOutputALayer) {
  EXPECT_NEAR(exposed_bytes(two_chips + "workload.kind=decode mapping.cp=2"), 4 * 256 * 2, 10);
}

TEST(TwoAxes, DivideTheSameWorkAndSendNarrowerSums) {
  const std::string line = two_chips + "workload.kind=prefill workload.only=layer mapping.tp=4 ";
  EXPECT_NEAR(time_of(line + "mapping.tp_hidden=2") / time_of(line), 1, 1e-3);
  // For a token, over two chips each: half of the hidden width is summed twice, and half of Q, K and V, of
  // the attention's output, of the gate and up, and of the neurons is scattered or gathered.
  const double values = 2 * 128 + (3 * 256 + 256 + 2 * 512 + 512) / 2.0 / 2;
  EXPECT_NEAR(exposed_bytes(line + "mapping.tp_hidden=2"), 1024 * values * 2, 1e3);
}

TEST(Stages, EmbeddingAndHeadCountAsLayers) {
  const Result result = run_line(training + "model.layers=126 mapping.pp=128");
  ASSERT_FALSE(result.refusal);
  // Two micro-batches pass 126 layers, the second one layer behind.
  const double layer = time_of(training + "model.layers=2") / 2 - time_of(training + "model.layers=1") / 2;
  EXPECT_NEAR(result.metrics.time_s / layer, 127, 0.5);
}

/// Two groups that use one ring at once do not load all of its links alike, which one copy cannot show.
TEST(Overlap, FoldingIsExactUnlessTwoGroupsShareLinks) {
  for (const char* ways :
       {"mapping.dp=4 mapping.tp=2", "mapping.dp=4 mapping.fsdp=2 mapping.tp=2",
        "mapping.dp=2 mapping.cp=2 mapping.pp=2", "mapping.dp=4 mapping.fsdp=4 mapping.cp=2",
        "mapping.dp=2 mapping.tp=4 mapping.tp_hidden=2 mapping.fsdp=2",
        "mapping.dp=2 mapping.tp=2 mapping.pp=2 mapping.virtual_stages=2",
        "mapping.dp=4 mapping.ep=2 mapping.fsdp=2 model.experts.count=4 model.experts.active=2"}) {
    for (const char* network : {"system=h100 system.network.node.size=4 ", "system=generic "}) {
      const std::string line =
          network + tiny_llama +
          "engine.choose=first workload.kind=train workload.batch=16 mapping.micro_batch=1 " + ways;
      const double folded = time_of(line);
      EXPECT_GT(folded, 0) << line;
      EXPECT_NEAR(time_of(line + " engine.fold=false"), folded, 0.01 * folded) << line;
      const std::string one_group = line + " software.overlap.dp=false";
      EXPECT_NEAR(time_of(one_group + " engine.fold=false") / time_of(one_group), 1, 1e-9) << line;
    }
  }
}

}  // namespace
}  // namespace dfsim::test
