#include "graph/transformer/transformer.h"

#include <gtest/gtest.h>

#include "graph/ir/backward.h"
#include "tests/support/mapped.h"

namespace dfsim::test {
namespace {

Workload workload_of(const std::string& arguments) {
  return scenario_of(arguments).job.workload;
}
Graph graph_of(const std::string& arguments) {
  return build_graph(workload_of(arguments));
}
Block layer_of(const std::string& arguments) {
  return named(graph_of(arguments).blocks, "layer");
}
Count parameters_of(const std::string& arguments) {
  return narrow(parameter_count(*workload_of(arguments).model()));
}

Count bytes_read(const Block& block, Role role) {
  Bytes sum;
  for (const Op& op : block.ops) {
    for (const Access& read : op.reads) sum += block.role(read) == role ? block.bytes(read) : Bytes();
  }
  return narrow(sum);
}

TEST(Transformer, ParametersAreThoseOfThePublishedConfigurations) {
  EXPECT_EQ(parameters_of("model=gpt2-small"), 124'439'808);
  EXPECT_EQ(parameters_of("model=gpt2-xl"), 1'557'611'200);
  EXPECT_EQ(parameters_of("model=gpt-j-6b"), 6'050'882'784);
  EXPECT_EQ(parameters_of("model=llama-2-7b"), 6'738'415'616);
  EXPECT_EQ(parameters_of("model=llama-2-70b"), 68'976'648'192);
  EXPECT_EQ(parameters_of("model=llama-3.2-1b"), 1'235'814'400);
  EXPECT_EQ(parameters_of("model=llama-3.1-8b"), 8'030'261'248);
  EXPECT_EQ(parameters_of("model=llama-3.1-70b"), 70'553'706'496);
  EXPECT_EQ(parameters_of("model=llama-3.1-405b"), 405'853'388'800);
  EXPECT_EQ(parameters_of("model=mistral-7b"), 7'241'732'096);
  EXPECT_EQ(parameters_of("model=qwen3-32b"), 32'762'123'264);
  EXPECT_EQ(parameters_of("model=qwen3-30b-a3b"), 30'532'122'624);
  EXPECT_EQ(parameters_of("model=qwen3-235b-a22b"), 235'093'634'560);
  EXPECT_EQ(parameters_of("model=gpt-oss-120b"), 116'829'156'672);
  EXPECT_EQ(parameters_of("model=falcon-7b"), 6'921'720'704);
  EXPECT_EQ(parameters_of("model=falcon-40b"), 41'303'293'952);
  EXPECT_EQ(parameters_of("model=phi-3-mini"), 3'821'079'552);
}

TEST(Transformer, DerivedSizesFollowAnOverride) {
  const Model model = *workload_of("model=gpt2-small model.hidden=256 model.heads=8").model();
  EXPECT_EQ(model.ffn, 1024);
  EXPECT_EQ(model.kv_heads, 8);
  EXPECT_EQ(model.head_dim, 32);
}

TEST(Transformer, DecodeReadsTheCacheByKvHeads) {
  for (const std::string attention : {"fused", "unfused"}) {
    const Block layer = layer_of(
        "model=llama-2-70b workload.kind=decode workload.seq_len=4096 workload.attention=" + attention);
    EXPECT_EQ(bytes_read(layer, Role::cache), 16'777'216) << attention;
  }
}

TEST(Transformer, CacheUsesAGivenHeadWidth) {
  // The shape of Qwen3 0.6B, whose heads are twice as wide as hidden / heads.
  const Workload workload = workload_of(
      "model=llama-2-7b model.layers=28 model.hidden=1024 model.heads=16 model.kv_heads=8 "
      "model.head_dim=128");
  EXPECT_EQ(narrow(kv_bytes_per_token(*workload.model(), Format::bf16)), 114'688);
}

TEST(Transformer, MlpActivationRunsOverTheInnerWidth) {
  const Block layer = layer_of("model=llama-2-7b workload.seq_len=128");
  EXPECT_EQ(narrow(named(layer.ops, "activation").elements), 1'409'024);
}

TEST(Transformer, FusedAttentionOutputGrowsInLineWithTheSequence) {
  const auto output = [](const std::string& tokens) {
    const Block layer = layer_of("model=llama-2-7b workload.attention=fused workload.seq_len=" + tokens);
    return narrow(layer.bytes(named(layer.ops, "attention").writes.at(0)));
  };
  EXPECT_EQ(output("2048"), 16'777'216);
  EXPECT_EQ(output("4096"), 2 * 16'777'216);
}

TEST(Transformer, EachLayerHasTwoResidualAdds) {
  const auto adds = [](const Block& block) { return std::ranges::count(block.ops, OpKind::add, &Op::kind); };
  EXPECT_EQ(graph_of("model=llama-2-7b").total(adds), 64);
}

TEST(Transformer, GatedMlpHasThreeMatrices) {
  const Block layer = layer_of("model=llama-3.1-8b");
  const auto weights = [&](const char* op) { return narrow(named(layer.ops, op).reads.at(1).elements); };
  EXPECT_EQ(weights("gate_up") + weights("down"), 176'160'768);
}

TEST(Transformer, TyingSavesParametersButNoFlops) {
  EXPECT_EQ(parameters_of("model=llama-3.2-1b model.tied=false"), 1'498'482'688);
  for (const std::string tied : {"true", "false"}) {
    const Graph graph = graph_of("model=llama-3.2-1b workload.kind=decode model.tied=" + tied);
    EXPECT_EQ(narrow(named(named(graph.blocks, "head").ops, "logits").model_flops()), 525'336'576);
    EXPECT_EQ(narrow(named(named(graph.blocks, "embedding").ops, "lookup").model_flops()), 0);
  }
}

TEST(Transformer, LookUpReadsOnlyItsRows) {
  const Graph graph = graph_of("model=llama-2-7b workload.kind=decode");
  EXPECT_EQ(bytes_read(named(graph.blocks, "embedding"), Role::weight), 4096 * 2);
}

/// Narayanan et al. (2021), for GPT-2 small: 24 s h^2 + 4 s^2 h a layer, and 2 s h V for the head.
constexpr Count gpt2_forward_flops =
    12 * (Count{24} * 1024 * 768 * 768 + Count{4} * 1024 * 1024 * 768) + Count{2} * 1024 * 768 * 50257;

TEST(Transformer, ForwardFlopsFollowTheFormula) {
  EXPECT_EQ(narrow(graph_of("model=gpt2-small workload.head_tokens=1024").model_flops()), gpt2_forward_flops);
}

TEST(Backward, TrainingCostsThreeForwardPassesWhateverIsRecomputed) {
  for (const std::string attention : {"fused", "unfused"}) {
    const Workload workload =
        workload_of("model=gpt2-small workload.kind=train workload.attention=" + attention);
    for (const Recompute recompute : {Recompute::none, Recompute::attention, Recompute::full})
      EXPECT_EQ(narrow(build_graph(workload, {1, 1024}, recompute).model_flops()), 3 * gpt2_forward_flops);
  }
}

TEST(Backward, FullRecomputationKeepsOnlyTheLayersInput) {
  const Graph graph =
      build_graph(workload_of("model=llama-2-7b workload.kind=train"), {1, 1024}, Recompute::full);
  const Block& layer = named(graph.blocks, "layer");
  Bytes stash;
  for (const TensorId tensor : stashed_tensors(layer)) stash += layer.tensors[tensor].bytes();
  EXPECT_EQ(narrow(stash), 1024 * 4096 * 2);
}

TEST(Backward, AdamKeepsTwelveBytesAWeight) {
  const Graph graph = graph_of("model=llama-2-7b workload.kind=train workload.master_weights=fp32");
  EXPECT_EQ(narrow(graph.total([](const Block& block) { return bytes_of(block, Role::optimizer); })),
            12 * 6'738'415'616);
}

TEST(Backward, TrillionParameterStepIsExactBeyond64Bits) {
  const Graph graph = graph_of(
      "model=gpt2-small model.layers=128 model.hidden=25600 model.heads=160 model.vocab=51200 "
      "model.max_positions=2048 workload.kind=train workload.batch=3072 workload.seq_len=2048");
  const Wide h = 25600;
  const Wide s = 2048;
  const Wide flops = 3072 * (128 * (72 * s * h * h + 12 * s * s * h) + 6 * s * h * 51200);
  ASSERT_TRUE(flops > Wide{1} << 64);
  EXPECT_TRUE(graph.model_flops().value() == flops);
}

}  // namespace
}  // namespace dfsim::test
