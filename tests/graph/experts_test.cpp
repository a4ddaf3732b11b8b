#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "graph/transformer/mlp.h"
#include "graph/transformer/transformer.h"
#include "tests/support/mapped.h"

namespace dfsim::test {
namespace {

Graph step_graph(const std::string& arguments) {
  return build_graph(scenario_of(arguments).job.workload);
}

/// Over all layers, of the operators that are `wanted`.
template <class Wanted>
Count elements_read(const Graph& graph, const Wanted& wanted) {
  return narrow(graph.total([&](const Block& block) {
    Wide sum = 0;
    for (const Op& op : block.ops) {
      for (const Access& read : op.reads) sum += wanted(block.tensors[read.tensor]) ? read.elements : 0;
    }
    return sum;
  }));
}

bool is_cache(const Tensor& tensor) {
  return tensor.role == Role::cache;
}

TEST(Experts, MixtralHoldsAllAndATokenUsesTwoOfEight) {
  const Graph graph = step_graph("model=mixtral-8x7b workload.kind=decode");
  EXPECT_EQ(narrow(graph.parameters()), 46'702'792'704);
  EXPECT_EQ(elements_read(graph, std::mem_fn(&Tensor::of_experts)), 11'274'289'152);
}

TEST(Experts, EachOfEightChipsHoldsAnEighthOfMixtrals) {
  for (const std::string division : {"mapping.dp=8", "mapping.tp=8", "mapping.dp=2 mapping.tp=4"}) {
    const Mapped mapped("model=mixtral-8x7b workload.kind=decode workload.batch=8 mapping.ep=8 " + division);
    const Wide held = mapped.mapping.graph.total([](const Block& block) {
      Wide sum = 0;
      for (const Tensor& tensor : block.tensors) sum += tensor.of_experts ? tensor.elements : 0;
      return sum;
    });
    EXPECT_EQ(narrow(held), 5'637'144'576) << division;
  }
}

TEST(Experts, DeepSeekHasThreeDenseLayersAndThirtySevenBillionActiveParameters) {
  const Model model = *scenario_of("model=deepseek-v3").job.workload.model();
  const Graph graph = step_graph("model=deepseek-v3");
  EXPECT_EQ(graph.blocks[graph.runs.at(1).block].name, "layer");
  EXPECT_EQ(graph.runs.at(1).repeat, 3);
  EXPECT_EQ(graph.blocks[graph.runs.at(2).block].name, "expert_layer");
  EXPECT_EQ(graph.runs.at(2).repeat, 58);
  EXPECT_EQ(narrow(parameter_count(model)), 671'026'404'352);
  EXPECT_EQ(narrow(active_parameter_count(model)), 671'026'404'352 - Count{58} * (256 - 8) * 3 * 7168 * 2048);
}

TEST(Experts, BatchTouchesTheExpectedNumber) {
  const Experts experts{.count = 256, .active = 8};
  EXPECT_NEAR(expert_load(experts, 1, {}, {}).touched, 8, 1e-9);
  EXPECT_NEAR(expert_load(experts, 32, {}, {}).touched, 256 * (1 - std::pow(31.0 / 32, 32)), 1e-9);
  EXPECT_NEAR(expert_load(experts, 4096, {}, {}).touched, 256, 1e-9);
}

TEST(Experts, SkewMovesTokensToTheBusiestAndLosesNone) {
  const ExpertLoad load = expert_load({.count = 8, .active = 2}, 100, {.skew = 3}, {});
  EXPECT_EQ(load.sets.at(0).experts, 1);
  EXPECT_EQ(load.sets.at(0).rows, 75);
  Count rows = 0;
  for (const ExpertLoad::Set& set : load.sets) rows += set.experts * set.rows;
  EXPECT_EQ(rows, 200);
}

TEST(Experts, BusiestChipHasTheBusiestExpertAndTheTokensOfAllReplicas) {
  // Of 4 x 70 tokens, half pick the busiest expert, and 1.5 / 7 the chip's other one.
  EXPECT_EQ(expert_load({.count = 8, .active = 2}, 70, {.skew = 2}, {.ways = 4, .replicas = 4}).rows,
            140 + 60);
  // Over 3 chips, 8 experts leave 3 on the fullest.
  EXPECT_EQ(expert_load({.count = 8, .active = 2}, 70, {}, {.ways = 3}).held, 3);
}

TEST(Experts, TrainingCostsThreeForwardPasses) {
  const std::string line =
      "model=deepseek-v3 workload.seq_len=100 workload.expert_skew=2 workload.head_tokens=100 ";
  EXPECT_EQ(narrow(step_graph(line + "workload.kind=train").model_flops()),
            3 * narrow(step_graph(line).model_flops()));
}

TEST(LatentAttention, CachesOneLatentAndOneRotatedKeyAToken) {
  EXPECT_EQ(narrow(kv_bytes_per_token(*scenario_of("model=deepseek-v3").job.workload.model(), Format::bf16)),
            70'272);
  EXPECT_EQ(
      2 * elements_read(step_graph("model=deepseek-v3 workload.kind=decode workload.seq_len=1000"), is_cache),
      70'272'000);
}

TEST(LatentAttention, DecodesAbsorbedAndPrefillsExpanded) {
  const auto flops = [](const std::string& arguments) {
    const Block layer = named(step_graph("model=deepseek-v3 " + arguments).blocks, "layer");
    return narrow(named(layer.ops, "kv_up").model_flops() + named(layer.ops, "attention").model_flops());
  };
  // Each of 128 heads passes a token through both halves of the expansion once, in either form.
  constexpr Count expansion = Count{2} * 128 * 512 * (128 + 128);
  EXPECT_EQ(flops("workload.kind=decode workload.seq_len=999"),
            expansion + Count{2} * 128 * 1000 * (576 + 512));
  EXPECT_EQ(flops("workload.seq_len=1000"), 1000 * (expansion + Count{2} * 128 * 1000 * (192 + 128)));
}

TEST(LatentAttention, EachChipOfAGroupKeepsTheWholeCache) {
  const Mapped mapped("system=h100 model=deepseek-v3 workload.kind=decode workload.seq_len=0 mapping.tp=32");
  EXPECT_EQ(
      narrow(mapped.mapping.graph.total([](const Block& block) { return bytes_of(block, Role::cache); })),
      70'272);
}

TEST(Windows, DecodingReadsNoMoreThanTheWindow) {
  // Llama 2 7B keeps 8,192 values a token and layer. The new token's own are not read back.
  const Graph graph = step_graph(
      "model=llama-2-7b model.window.tokens=128 model.window.layers=[1,1,1,0] workload.kind=decode "
      "workload.seq_len=5000");
  EXPECT_EQ(elements_read(graph, is_cache), Count{8192} * (24 * 127 + 8 * 5000));
}

TEST(Formats, WeightsAndCacheHaveTheirOwn) {
  const Graph graph =
      step_graph("model=llama-2-7b workload.seq_len=10 workload.weights=int8 workload.kv=fp32");
  EXPECT_EQ(narrow(graph.total([](const Block& block) { return bytes_of(block, Role::weight); })),
            6'738'415'616);
  EXPECT_EQ(narrow(graph.total([](const Block& block) { return bytes_of(block, Role::cache); })),
            10 * 32 * 8192 * 4);
}

TEST(ParallelHalves, NeedOneReductionALayer) {
  const Mapped mapped("model=gpt-j-6b mapping.tp=4");
  EXPECT_EQ(
      std::ranges::count(named(mapped.mapping.graph.blocks, "layer").ops, OpKind::collective, &Op::kind), 1);
}

}  // namespace
}  // namespace dfsim::test
