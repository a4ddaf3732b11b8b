#include "graph/import/user_graph.h"

#include <gtest/gtest.h>

#include <fmt/format.h>

#include "base/errors.h"
#include "graph/ir/dot.h"
#include "mapping/mapped_dot.h"
#include "tests/support/files.h"
#include "tests/support/ideal.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

/// The operators are listed out of order.
constexpr const char* three_mlps = R"(
sizes: {rows: 64, width: 128}
repeat: 3
tensors:
  x: {shape: [rows, width], role: input}
  W1: {shape: [width, 4 * width], role: weight}
  W2: {shape: [4 * width, width], role: weight}
ops:
  Sum: {kind: add, reads: [x, down]}
  Up: {kind: matmul, reads: [x, w1]}
  Down: {kind: matmul, reads: [relu, W2]}
  ReLU: {kind: pointwise, reads: Up}
)";
constexpr Count mlps_weights = Count{3} * 2 * 128 * 512;
constexpr Count mlps_flops = 2 * 64 * mlps_weights;

Graph parsed(const std::string& text) {
  return read_user_graph({"net.yaml", text}, {}, false);
}

std::string graph_refusal(const std::string& ops, const std::string& tensors = "") {
  return message_of<InputError>(
      [&] { parsed("tensors:\n  x: {shape: [4, 8], role: input}\n" + tensors + "ops:\n" + ops); });
}

Count occurrences(const std::string& text, const std::string& part) {
  Count count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class UserGraphs : public testing::Test {
 protected:
  std::string workload(const std::string& text = three_mlps) const {
    return " workload.kind=graph workload.file=" + folder_.write("net.yaml", text).string() + " ";
  }

 private:
  Folder folder_;
};

TEST_F(UserGraphs, OperatorsAreOrderedAndKeepTheirNames) {
  const Graph graph = parsed(three_mlps);
  std::string order;
  for (const Op& op : graph.blocks.at(0).ops) order += op.name + " ";
  EXPECT_EQ(order, "Up ReLU Down Sum ");
  EXPECT_EQ(narrow(graph.parameters()), mlps_weights);
  EXPECT_EQ(narrow(graph.model_flops()), mlps_flops);
}

TEST_F(UserGraphs, EveryStrategyPredictsAndTrainsOnSeveralChips) {
  for (const std::string strategy : builtin_strategies) {
    const std::string line = "system.pe.grid=4x4 workload.batch=6 mapping.strategy=" + strategy + workload();
    std::string chips = "mapping.dp=2 ";
    if (strategy != "weight-streaming")
      chips += strategy == "whole-graph" ? "mapping.pp=2" : "mapping.pp=2 mapping.tp=2";
    for (const auto& [keys, passes] :
         {std::pair(std::string(), 1), std::pair(chips + " workload.mode=train", 3)}) {
      const Result result = run_line(line + keys);
      EXPECT_EQ(narrow(result.flops), passes * 6 * mlps_flops) << strategy << keys;
      EXPECT_GE(result.metrics.time_s, result.hardware_bound.real()) << strategy << keys;
    }
  }
}

TEST_F(UserGraphs, OnePeTakesTheFlopsOverItsRate) {
  for (const char* strategy : {"weight-streaming", "pipeline", "static", "tiled", "kernels"}) {
    const double time = time_of(ideal_chip +
                                "workload.batch=50 mapping.place.weights=sram mapping.place.activations=sram "
                                "mapping.strategy=" +
                                strategy + workload());
    EXPECT_NEAR(time * 1e12 / (50 * mlps_flops), 1, 1e-3) << strategy;
  }
}

TEST_F(UserGraphs, TwoMatricesShareOneReduction) {
  const Mapped mapped("mapping.tp=4" + workload());
  const Block& block = mapped.mapping.graph.blocks.at(0);
  EXPECT_EQ(named(block.ops, "Up").products.at(0).n, 128);
  EXPECT_EQ(named(block.ops, "Down").products.at(0).k, 128);
  EXPECT_EQ(std::ranges::count(block.ops, OpKind::collective, &Op::kind), 1);
}

TEST_F(UserGraphs, VisionTransformerHasItsArithmetic) {
  const Graph graph = scenario_of(example("own-graph")).job.workload.as<UserGraph>()->file->graph;
  const Count layer = 12 * 768 * 768;
  EXPECT_EQ(narrow(graph.parameters()), 768 * 768 + 196 * 768 + 12 * (layer + 4 * 768) + 768 * 1000);
  EXPECT_EQ(narrow(graph.model_flops()),
            2 * (196 * 768 * 768 + 12 * (196 * layer + 2 * 196 * 196 * 768) + 768 * 1000));
}

TEST_F(UserGraphs, DepthwiseConvolutionIsNotPaddedToTheMatrixTile) {
  const std::string line = workload(R"(
tensors: {x: {shape: [100, 100, 32], role: input}, f: {shape: [3, 3, 1, 32], role: weight}}
ops: {blur: {kind: conv, reads: [x, f]}})");
  const double time = time_of(ideal_chip +
                              "system.pe.matrix.tile=64x64x64 mapping.place.weights=sram "
                              "mapping.place.activations=sram system.pe.vector.rate.bf16=100GFLOP/s" +
                              line);
  EXPECT_NEAR(time, 2 * 100 * 100 * 32 * 9 / 100e9, 1e-9);
}

TEST_F(UserGraphs, NamedBlockRepeatsWithWeightsOfItsOwn) {
  const Graph graph = parsed(R"(
blocks:
  a_rather_long_block_name:
    repeat: 3
    tensors: {x: {shape: [4, 8], role: input}, w: {shape: [8, 8], role: weight}}
    ops: {a: {kind: matmul, reads: [x, w]}})");
  EXPECT_EQ(narrow(graph.parameters()), 3 * 64);
}

TEST_F(UserGraphs, WeightThatIsReadTwiceCountsOnce) {
  const Graph graph = parsed(R"(
tensors: {x: {shape: [4, 8], role: input}, w: {shape: [8, 8], role: weight}}
ops: {a: {kind: matmul, reads: [x, w]}, b: {kind: matmul, reads: [a, w]}})");
  EXPECT_EQ(narrow(graph.parameters()), 64);
}

TEST_F(UserGraphs, BlockMayHaveTensOfThousandsOfOperators) {
  std::string text = "tensors: {t0: {shape: [8], role: input}}\nops:\n";
  for (int op = 1; op <= 20'000; ++op)
    text += fmt::format("  t{}: {{kind: add, reads: [t{}, t0]}}\n", op, op - 1);
  EXPECT_NEAR(time_of(ideal_chip + "mapping.strategy=pipeline system.overhead.kernel=1ms" + workload(text)),
              20, 1e-6);
}

TEST_F(UserGraphs, CycleIsNamed) {
  EXPECT_TRUE(mentions(graph_refusal("  a: {kind: add, reads: [x, c]}\n  b: {kind: pointwise, reads: a}\n"
                                     "  c: {kind: pointwise, reads: b}\n"),
                       {"net.yaml", "cycle: a -> b -> c -> a"}));
  EXPECT_TRUE(mentions(graph_refusal("  a: {kind: add, reads: [x, a]}\n"), {"cycle: a -> a"}));
}

TEST_F(UserGraphs, DanglingEdgesAreNamed) {
  EXPECT_TRUE(
      mentions(graph_refusal("  first: {kind: pointwise, reads: x}\n  b: {kind: pointwise, reads: frist}\n"),
               {"net.yaml:5", "dangling", "'frist'", "Did you mean 'first'"}));
  EXPECT_TRUE(mentions(graph_refusal("  a: {kind: pointwise, reads: x}\n  b: {kind: pointwise, reads: x}\n"),
                       {"net.yaml:4", "dangling", "nothing reads 'a'"}));
  EXPECT_TRUE(mentions(graph_refusal("  a: {kind: add, reads: [x, y]}\n", "  y: {shape: [4, 8]}\n"),
                       {"net.yaml:3", "tensors.y", "no operator writes it"}));
}

TEST_F(UserGraphs, OtherSlipsAreNamed) {
  EXPECT_TRUE(
      mentions(graph_refusal("  a: {kind: matmul, reads: [x, w]}\n", "  w: {shape: [9, 2], role: weight}\n"),
               {"x [4, 8]", "weight w [9, 2]"}));
  EXPECT_TRUE(mentions(graph_refusal("  a: {kind: softmax, reads: x}\n"), {"softmax", "reduction"}));
  EXPECT_TRUE(
      mentions(graph_refusal("  a: {kind: pointwise, reads: x, heads: 2}\n"), {"heads", "does not use"}));
  EXPECT_TRUE(
      mentions(graph_refusal("  a: {kind: pointwise, reads: x}\nrepeat: 200001\n"), {"200,000 operators"}));
  EXPECT_TRUE(mentions(
      graph_refusal("  a: {kind: add, reads: [x, w]}\n", "  w: {shape: [4000000, 4000000], role: weight}\n"),
      {"2^36"}));
  EXPECT_TRUE(mentions(message_of<InputError>([&] { scenario_of("workload.kv=int8" + workload()); }),
                       {"workload.kv", "no tensor with the role cache"}));
}

TEST_F(UserGraphs, DotHasANodeAnOperatorAndAnEdgeARead) {
  const std::string dot = to_dot(parsed(three_mlps));
  EXPECT_TRUE(
      mentions(dot, {"digraph", "label=\"layer x 3\"", "Up\\n64 x 128 x 512\\nreads 131 kB of weights"}));
  EXPECT_EQ(occurrences(dot, "fillcolor"), 4);
  EXPECT_EQ(occurrences(dot, " -> "), 5);
}

TEST_F(UserGraphs, NamesStayTextInDot) {
  const std::string dot = to_dot(parsed(R"(
tensors: {x: {shape: [8], role: input}}
ops: {'"]; \N &lt;': {kind: pointwise, reads: x}})"));
  EXPECT_TRUE(mentions(dot, {R"([label="\"]; \\N &amp;lt;")"}));
}

TEST_F(UserGraphs, MappedDotShowsStagesSharesAndCollectives) {
  const std::string dot = to_dot(Mapped("mapping.tp=2 mapping.layers_per_stage=[2,1]" + workload()).mapping);
  EXPECT_TRUE(mentions(dot, {"stage 0, chips 0 to 1", "stage 1, chips 2 to 3", "layer x 2",
                             "Up\\n64 x 128 x 256", "label=\"16.4 kB\""}));
  EXPECT_EQ(occurrences(dot, "shape=hexagon"), 2);
}

}  // namespace
}  // namespace dfsim::test
