#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "scenarios/result_json.h"
#include "studies/search/search.h"
#include "tests/support/ideal.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

const std::string open_chip = compute_only + "engine.choose=fastest ";

std::string chosen(const Result& result, const std::string& key) {
  const Entry* entry = result.scenario.keys.find("mapping." + key);
  return entry != nullptr ? entry->text : "";
}

TEST(Descent, ReplicasWinWhereLinksAreSlowAndTpWhereThereIsOneSequence) {
  const std::string line = open_chip + tiny_llama + "chips=4 workload.seq_len=1024 ";
  const double alone = time_of(line + "chips=1");
  const Result many = run_line(line + "workload.batch=4 system.network.node.bandwidth=1MB/s");
  EXPECT_EQ(chosen(many, "dp"), "4");
  EXPECT_NEAR(many.metrics.time_s, alone, 1e-3 * alone);
  EXPECT_NEAR(time_of(line), alone / 4, 0.01 * alone);
}

TEST(Descent, ChipsThatWouldOnlyAddHopsIdleAndStillCount) {
  const std::string line =
      open_chip + tiny_llama + "workload.kind=decode system.network.node.latency=1s system.power.idle=10W ";
  const Result result = run_line(line + "chips=7");
  EXPECT_EQ(result.chips_used, 1);
  EXPECT_EQ(result.metrics.time_s, time_of(line));
  EXPECT_NEAR(to_json(result)["power_w"].get<double>(), 70, 1e-6);
  EXPECT_EQ(result.scenario.notes.back(), "6 of the 7 chips are idle");
}

TEST(Descent, TrialIsLoweredOnItsOwnChipsWhateverWasLookedAtSince) {
  const std::string line =
      "system=cs1 model=gpt-oss-120b workload.kind=train workload.seq_len=4096 workload.batch=8 chips=208";
  EXPECT_LE(time_of(line), 1.1 * time_of(line + " engine.choose=first"));
}

TEST(Descent, GivenKeysAreKept) {
  const Result result = run_line(
      "system=h100 model=llama-3.1-8b workload.batch=100 chips=8 mapping.tp=4 mapping.micro_batch=1");
  EXPECT_EQ(chosen(result, "tp"), "4");
  EXPECT_EQ(chosen(result, "micro_batch"), "1");
  EXPECT_EQ(run_line("chips=9 workload.batch=2 mapping.dp=2 mapping.tp=2 mapping.pp=2").chips_used, 8);
}

TEST(Descent, TriesOnlyWhatTheSoftwareHas) {
  const std::string line =
      "system=h100 model=llama-3.1-8b workload.kind=train workload.batch=64 chips=8 software=";
  const Result sharding = run_line(line + "llm-foundry");
  EXPECT_EQ(chosen(sharding, "fsdp"), "8");
  EXPECT_EQ(chosen(sharding, "tp"), "1");
  const Result early = run_line(line + "megatron-2022");
  EXPECT_EQ(chosen(early, "fsdp"), "");
  EXPECT_NE(chosen(early, "optimizer"), "sharded");
}

TEST(Descent, WaferTakesTheFasterOfItsStrategiesForInference) {
  for (const char* work :
       {"model=gpt2-xl workload.kind=decode", "model=gpt2-xl workload.batch=64 workload.kind=decode"}) {
    const std::string line = std::string("system=cs3 ") + work;
    EXPECT_EQ(time_of(line), std::min(time_of(line + " mapping.strategy=mesh"),
                                      time_of(line + " mapping.strategy=whole-graph")));
  }
}

TEST(Advice, KeepsTheUsersKeysAndNamesTheSensibleWayOut) {
  // 812 GB of weights need two stages of eight chips of 80 GiB.
  EXPECT_TRUE(mentions(
      run_line("system=h100 model=llama-3.1-405b workload.kind=decode mapping.tp=8").refusal.value_or(""),
      {"It would fit with 16 chips."}));
  const std::string training =
      run_line("system=cs3 model=llama-3.1-70b workload.kind=train workload.batch=256").refusal.value_or("");
  EXPECT_TRUE(mentions(training, {"mapping.strategy=weight-streaming"}));
  EXPECT_FALSE(mentions(training, {"place.weights"}));
}

TEST(Summary, SplitsTheLatencyAndNamesTheCostliestOperator) {
  const nlohmann::ordered_json result =
      to_json(run_line(compute_only + tiny_llama +
                       "workload.kind=decode workload.batch=3 workload.seq_len=1 software.overhead.step=2ms "
                       "software.overhead.sample=1ms mapping.tp=1 mapping.pp=2 mapping.micro_batch=3 "
                       "system.network.node.latency=5ms"));
  EXPECT_NEAR(result["latency_by_cause"]["launches"].get<double>(), 2e-3, 1e-9);
  EXPECT_NEAR(result["latency_by_cause"]["sampling"].get<double>(), 3e-3, 1e-9);
  // To the second stage, and back with the token.
  EXPECT_NEAR(result["latency_by_cause"]["hops"].get<double>(), 10e-3, 1e-6);
  EXPECT_TRUE(mentions(result["operators"][0]["name"].get<std::string>(), {"layer.gate_up"}));
  EXPECT_NEAR(result["operators"][0]["share"].get<double>(),
              4 * 2 * 256 * 512 / (4 * tiny_layer_weights + 1000 * 256), 0.01);
}

/// Scenarios that a user could bring, with the mapping left open.
class OpenMapping : public testing::TestWithParam<int> {
 protected:
  OpenMapping() {
    std::mt19937_64 random(GetParam());
    const auto pick = [&]<class T>(std::initializer_list<T> values) {
      return values.begin()[random() % values.size()];
    };
    const std::string kind = pick({"train", "prefill", "decode"});
    line_ = fmt::format("system={} model={} workload.kind={} workload.batch={} workload.seq_len={} ",
                        pick({"h100", "a100-40gb", "tpu-v5p", "generic", "trainium1", "gaudi2"}),
                        pick({"gpt2-medium", "llama-3.2-1b", "llama-2-7b", "llama-2-13b"}), kind,
                        kind == "train" ? pick({32, 96}) : pick({1, 10, 64}), pick({128, 500}));
    chips_ = pick({2, 3, 4, 6, 8});
  }

  std::string on(Count chips) const { return fmt::format("{}chips={} ", line_, chips); }

  std::string line_;
  Count chips_;
};
INSTANTIATE_TEST_SUITE_P(Seeded, OpenMapping, testing::Range(0, 16));

TEST_P(OpenMapping, GainsFromBetterMachinesAndIsNearTheBest) {
  SCOPED_TRACE("dfsim run " + on(chips_));
  const Result result = run_line(on(chips_));
  if (result.refusal) {
    const std::size_t advice = result.refusal->find("It would fit with ");
    ASSERT_NE(advice, std::string::npos);
    EXPECT_FALSE(run_line(on(std::stoll(result.refusal->substr(advice + 18)))).refusal);
    return;
  }
  const double time = result.metrics.time_s;
  for (const std::string& better : {on(chips_ + 1), on(2 * chips_), on(chips_) + "system.clock=3GHz",
                                    on(chips_) + "system.network.node.bandwidth=10TB/s"}) {
    const Result other = run_line(better);
    EXPECT_FALSE(other.refusal) << better;
    EXPECT_LE(other.metrics.time_s, 1.1 * time) << better;
  }
  const auto best_of = [&](const std::string& line) {
    Keys keys = scenario_of(line).given;
    keys.set("mapping.strategy", chosen(result, "strategy"));
    keys.set("search.budget", "20");
    return search(keys, {.runners_up = 0})["time_s"].get<double>();
  };
  const double best = best_of(on(chips_));
  EXPECT_LE(best, time);
  EXPECT_LE(time, 1.5 * best);
  EXPECT_LE(best_of(fmt::format("{}search.limits.chips={}", line_, chips_)), 1.01 * best);
}

}  // namespace
}  // namespace dfsim::test
