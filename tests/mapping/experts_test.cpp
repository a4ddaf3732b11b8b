#include <gtest/gtest.h>

#include "base/errors.h"
#include "mapping/cost/op_cost.h"
#include "tests/support/ideal.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

/// A dense layer, and then one with a shared expert and 8 routed ones.
const std::string mixture = tiny_llama +
                            "model.layers=2 model.experts.count=8 model.experts.active=2 "
                            "model.experts.shared=1 model.experts.dense_layers=1 ";
constexpr double expert_weights = 3 * 256 * 512;

class ExpertsUnder : public testing::TestWithParam<const char*> {
 protected:
  static std::string line() { return mixture + "mapping.strategy=" + GetParam() + " system.pe.grid=8x8 "; }
};
INSTANTIATE_TEST_SUITE_P(Strategies, ExpertsUnder, testing::ValuesIn(builtin_strategies));

TEST_P(ExpertsUnder, TokenReadsOnlyItsOwnExperts) {
  const Result result = run_line(line() +
                                 "workload.kind=decode mapping.place.weights=dram mapping.place.kv=sram "
                                 "mapping.place.activations=sram");
  // The layers with their norms, two routed experts and the router, then the look-up, a norm and the head.
  const double weights = 2 * (tiny_layer_weights + 2 * 256) + 2 * expert_weights + 256 * 8 + 256 * 1002;
  EXPECT_NEAR(result.metrics.moved_bytes.at(0), 2 * weights, 0.02 * weights);
}

TEST_P(ExpertsUnder, ReplicasThatDivideTheExpertsExchangeTokensTwiceALayer) {
  const std::string slow_links =
      line() +
      "workload.batch=4 workload.seq_len=16 mapping.dp=4 mapping.place.weights=dram "
      "system.network.node.topology=switch system.network.node.bandwidth=100kB/s mapping.ep=";
  const Metrics whole = run_line(slow_links + "1").metrics;
  const Metrics divided = run_line(slow_links + "4").metrics;
  EXPECT_EQ(whole.time_by_cause[index_of(Cause::network)], 0);
  // Three quarters of a chip's 16 x 2 rows leave it, and as many return.
  EXPECT_NEAR(divided.time_s, 2 * 0.75 * 32 * 256 * 2 / 100e3, 1e-3);
  EXPECT_NEAR(whole.peak_bytes.at(0) - divided.peak_bytes.at(0), 6 * expert_weights * 2, 1);
}

TEST_P(ExpertsUnder, SkewSlowsTheChipOfTheBusiestExpert) {
  const std::string skew = line() +
                           "system.network.node.topology=switch workload.batch=256 workload.seq_len=256 "
                           "mapping.dp=8 mapping.ep=8 workload.expert_skew=";
  EXPECT_GT(time_of(skew + "4"), 1.3 * time_of(skew + "1"));
}

TEST_P(ExpertsUnder, ExpertsGradientsAreSummedOnlyWhereTheyHaveCopies) {
  const std::string training =
      line() +
      "workload.kind=train workload.batch=4 workload.seq_len=1 workload.accumulate=fp32 "
      "mapping.place.weights=dram mapping.dp=4 mapping.pp=1 engine.choose=first "
      "system.network.node.topology=switch system.network.node.bandwidth=100kB/s mapping.ep=";
  // An all-reduce over n chips sends 2 (n - 1) / n of its bytes. A row of tokens is 512 B.
  const double all_eight = 1.5 * 8 * expert_weights * 4;
  const double exchanges = 4 * 0.75 * 2 * 512;
  EXPECT_NEAR(time_of(training + "1") - time_of(training + "4"), (all_eight - exchanges) / 100e3, 0.01);
}

TEST(ExpertsOnAWafer, BusiestSetsTheKernelsTimeOnItsOwnShare) {
  const auto time_on = [](Count pes, const std::string& skew) {
    const Job job =
        scenario_of(ideal_chip + mixture + "workload.seq_len=100 workload.expert_skew=" + skew).job;
    const Block layer = named(build_graph(job.workload).blocks, "expert_layer");
    const CostModel costs(job.system, job.workload);
    return costs.of(layer, named(layer.ops, "experts.down"), pes, true).compute.real() * 1e12 /
           (2 * 512 * 256);
  };
  // In rows: 25 for each expert; or 75 for one, and at most 18 for each other.
  EXPECT_NEAR(time_on(8, "1"), 25, 1e-9);
  EXPECT_NEAR(time_on(8, "3"), 75, 1e-9);
  EXPECT_NEAR(time_on(15, "3"), 75, 1e-9);
  EXPECT_NEAR(time_on(4, "3"), 75 + 18, 1e-9);
  EXPECT_NEAR(time_on(1, "3"), 200, 1e-9);
}

TEST(ExpertsOnAWafer, DispatchReachesTheBusiestOverItsShareOfTheLinks) {
  const auto dispatch_rate = [](const std::string& skew) {
    const Scenario scenario = scenario_of(
        mixture +
        "mapping.strategy=whole-graph system.pe.grid=1024x16 workload.seq_len=100 workload.expert_skew=" +
        skew);
    const Strategy& strategy = strategy_of(scenario);
    const Mapping chosen = choose_mapping(scenario.job, strategy, scenario.keys).mapping;
    Decisions squares;
    for (Count op = 0; op < chosen.graph.origins(); ++op) squares.regions.push_back({16 * op, 0, 16, 16});
    const Program program = lower(decide(scenario.job, strategy, chosen.settings, squares), strategy);
    return named(program.resources, "expert_layer1.dispatch to expert_layer1.experts.gate_up")
        .bandwidth.real();
  };
  EXPECT_NEAR(dispatch_rate("1") / dispatch_rate("3"), 3, 1e-9);
}

TEST(ExpertsOnAWafer, SkewSlowsPrefillAndALargeDecodingBatch) {
  for (const char* workload : {"workload.batch=4 workload.seq_len=512",
                               "workload.kind=decode workload.batch=1024 workload.seq_len=1"}) {
    const std::string skew = mixture + "system=cs3 model.ffn=8192 " + workload + " workload.expert_skew=";
    EXPECT_GT(time_of(skew + "4"), 1.1 * time_of(skew + "1")) << workload;
  }
}

TEST(ExpertKeys, ImpossibleOnesAreRefused) {
  const auto refusal = [](const std::string& arguments) {
    return message_of<InputError>([&] { run_line(arguments); });
  };
  EXPECT_TRUE(mentions(refusal(mixture + "workload.expert_skew=5"), {"expert_skew", "a skew of 4"}));
  EXPECT_TRUE(mentions(refusal(mixture + "mapping.ep=16"), {"mapping.ep", "only 8 experts"}));
  EXPECT_TRUE(mentions(refusal(mixture + "chips=3 mapping.ep=4"), {"mapping.ep", "must divide dp x tp"}));
  EXPECT_TRUE(mentions(refusal(tiny_llama + "mapping.ep=2"), {"mapping.ep", "no experts"}));
  EXPECT_TRUE(mentions(refusal(tiny_llama + "workload.expert_skew=2"), {"expert_skew", "no experts"}));
}

}  // namespace
}  // namespace dfsim::test
