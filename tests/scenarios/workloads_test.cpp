#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>

#include "base/errors.h"
#include "scenarios/sample_steps.h"
#include "tests/support/ideal.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

const std::string with_draft =
    "workload.speculative.draft={base:\tllama-2-7b,layers:\t1,hidden:\t256,heads:\t4,ffn:\t512,vocab:\t1000}"
    " ";

/// What one pass of `tiny_llama` reads for a token: its layers with their norms, a row, a norm and the head.
constexpr double pass_bytes(double layers) {
  return 2 * (layers * (tiny_layer_weights + 2 * 256) + 256 * 1002);
}

TEST(Speculation, RoundReadsTheDraftForEachTokenAndTheModelOnce) {
  for (const char* strategy : builtin_strategies) {
    const Result result =
        run_line(tiny_llama + with_draft +
                 "workload.kind=decode workload.speculative.tokens=3 workload.speculative.acceptance=0.5 "
                 "system.memory.dram.bandwidth=1MB/s system.pe.grid=16x8 mapping.place.weights=dram "
                 "mapping.place.kv=sram "
                 "mapping.place.activations=sram mapping.strategy=" +
                 strategy);
    const double each_token = (3 * pass_bytes(1) + pass_bytes(4)) / (1 + 0.5 + 0.25 + 0.125);
    EXPECT_NEAR(result.metrics.moved_bytes.at(0) / each_token, 1, 0.02) << strategy;
    EXPECT_GE(result.metrics.time_s, 0.999 * each_token / 1e6) << strategy;
  }
}

TEST(Speculation, AcceptanceSetsTheTokensOfARound) {
  const auto time_at = [](const char* acceptance) {
    return time_of(
        tiny_llama + with_draft +
        "workload.kind=decode workload.speculative.tokens=4 workload.speculative.acceptance=" + acceptance);
  };
  EXPECT_NEAR(time_at("0") / time_at("1"), 5, 1e-9);
  EXPECT_NEAR(time_at("0") / time_at("0.8"), 3.3616, 1e-9);
}

TEST(Speculation, ModelChecksAllProposalsAndTheDraftIsStoredOnce) {
  const Mapped mapped(tiny_llama + with_draft +
                      "workload.kind=decode workload.batch=2 workload.speculative.tokens=3");
  EXPECT_EQ(named(named(mapped.mapping.graph.blocks, "head").ops, "logits").products.at(0).m, 2 * (3 + 1));
  const auto& residents = mapped.mapping.residents;
  // Each has a whole table in place of the row.
  EXPECT_EQ(std::ranges::find(residents, "weights", &Resident::what)->bytes.real(),
            pass_bytes(1) + pass_bytes(4) + 2 * 2 * 256 * 999);
}

TEST(Speculation, GenerateIsAPrefillOfBothAndThenRounds) {
  const std::string line =
      ideal_chip + tiny_llama +
      "system.memory.dram.bandwidth=1MB/s system.memory.dram.attach=pe mapping.place.weights=dram "
      "mapping.place.kv=sram "
      "mapping.place.activations=sram workload.seq_len=1 workload.kind=generate workload.output_len=100 " +
      with_draft + "workload.speculative.tokens=4 workload.speculative.acceptance=1";
  const double prefill = pass_bytes(4) + pass_bytes(1) - 2 * 256 * 1001;
  EXPECT_NEAR(time_of(line) * 1e6 / (prefill + 20 * (4 * pass_bytes(1) + pass_bytes(4))), 1, 1e-3);
}

TEST(FewestChips, HoldTheWeights) {
  const auto chips = [](const std::string& arguments) {
    return scenario_of("chips=auto " + arguments).job.chips;
  };
  EXPECT_EQ(chips("model=gpt2-small"), 1);
  // 141 GB on chips of 68.7 GB.
  EXPECT_EQ(chips("model=llama-3.1-70b"), 3);
  EXPECT_EQ(chips("model=llama-3.1-70b mapping.tp=2"), 4);
  EXPECT_EQ(chips("model=llama-3.1-70b mapping.dp=2 workload.batch=2"), 6);
  EXPECT_EQ(chips("system=groqchip model=llama-2-70b workload.kind=decode workload.precision=int8"), 301);
}

TEST(FewestChips, NoSmallerNumberFits) {
  for (const std::string strategy : builtin_strategies) {
    if (strategy == "weight-streaming") continue;
    for (const char* kind : {"decode", "train"}) {
      const std::string line = fmt::format(
          "{}model.layers=7 system.pe.grid=8x8 system.pe.memory=128KiB system.memory.dram.capacity=5MB "
          "workload.seq_len=16 mapping.strategy={} workload.kind={} chips=",
          tiny_llama, strategy, kind);
      const Scenario scenario = scenario_of(line + "auto");
      const Count chips = scenario.job.chips;
      ASSERT_GT(chips, 1) << line;
      EXPECT_FALSE(run(scenario).refusal) << line;
      for (Count fewer = 1; fewer < chips; ++fewer)
        EXPECT_THROW(Mapped(line + std::to_string(fewer)), DoesNotFit) << line << fewer;
    }
  }
}

TEST(FewestChips, AreFoundJustBelowTheMostStages) {
  // A layer's 11 operators and the look-up need a PE each, and 16 stages are too many.
  EXPECT_EQ(scenario_of(ideal_chip + tiny_llama +
                        "model.layers=1 workload.head_tokens=0 mapping.strategy=whole-graph chips=auto")
                .job.chips,
            12);
}

TEST(FewestChips, DeepSeekTrainsOnWafersAndGpus) {
  const std::string line = "model=deepseek-v3 workload.kind=train workload.seq_len=64 chips=auto ";
  // With 16 B a parameter, 10.7 TB fill 125 GPUs or 309 wafers at least.
  const Result gpus = run_line(line + "system=h100");
  EXPECT_FALSE(gpus.refusal);
  EXPECT_GE(gpus.scenario.job.chips, 125);
  // One operator's experts take 120 GB, so several replicas have to divide them.
  const Mapped wafers(line + "system=cs3 workload.batch=8");
  EXPECT_GE(wafers.scenario.job.chips, 309);
  EXPECT_GE(wafers.mapping.settings.ep, 4);
  // A single sequence leaves nothing for replicas.
  EXPECT_EQ(Mapped(line + "system=cs3").strategy.name, "weight-streaming");
  EXPECT_TRUE(run_line(line + "system=cs3 mapping.strategy=whole-graph").refusal);
}

TEST(SampleSteps, SumOfLinesIsWithinATenthOfAPercent) {
  const std::vector<std::function<double(double)>> shapes{
      [](double step) { return 1000 + step; },
      [](double step) { return 1e6 + step * step; },
      [](double step) { return 1000 + std::min(step, 700.0); },
      [](double step) { return 1000 + std::floor(step / 16); },
      [](double step) { return 100 + std::floor(step / 128); },
      [](double step) { return 10 + std::floor(step / 1024) + step / 500; }};
  for (const auto& shape : shapes) {
    for (const Count last : {0, 1, 2, 100, 999, 4095, 9999}) {
      std::map<Count, double> played;
      sample_steps(0, last, [&](Count step) {
        EXPECT_FALSE(played.contains(step));
        return played[step] = shape(real(step));
      });
      double exact = 0;
      for (Count step = 0; step <= last; ++step) exact += shape(real(step));
      double lines = (played.at(0) + played.at(last)) / 2;
      for (auto to = std::next(played.begin()); to != played.end(); ++to)
        lines += (to->second + std::prev(to)->second) / 2 * real(to->first - std::prev(to)->first);
      EXPECT_NEAR(lines / exact, 1, 1e-3) << &shape - shapes.data() << " to " << last;
      EXPECT_LE(played.size(), 150) << &shape - shapes.data() << " to " << last;
    }
  }
}

TEST(WorkloadKeys, ThoseThatAreAbsurdOrWouldBeIgnoredAreRefused) {
  const std::string stencil = "workload.kind=stencil ";
  const std::string collective = "workload.kind=collective workload.bytes=1MB chips=2 ";
  for (const std::string& line : std::vector<std::string>{
           "workload.output_len=4", "workload.optimizer=sgd", "workload.kind=train workload.kv=int8",
           "workload.speculative.draft=gpt2-small", "workload.kind=decode workload.speculative.tokens=3",
           "workload.kind=decode workload.speculative.draft=bert-base",
           "workload.kind=decode workload.speculative.draft=gpt2-small workload.head_tokens=0",
           "workload.kind=decode mapping.chunk=4", "mapping.recompute=full", "mapping.level=O3",
           "system=cs2 mapping.seed=2", "mapping.tp=1024", "chips=1048577", stencil + "workload.weights=int8",
           stencil + "workload.encoding=direct workload.sparsity=0.5", stencil + "model.layers=2",
           collective + "workload.precision=fp32", collective + "mapping.pe_budget=4",
           "workload.batch=67108864 workload.seq_len=67108864"}) {
    const std::string last = line.substr(line.rfind(' ') + 1);
    EXPECT_TRUE(mentions(message_of<InputError>([&] { run_line(line); }), {last.substr(0, last.find('='))}))
        << line;
  }
}

TEST(Stencil, TilesShareALaunchWhereKernelsTakeTurns) {
  EXPECT_NEAR(
      time_of(
          "workload.kind=stencil workload.elements=4096000 workload.iterations=7 system.overhead.kernel=1s"),
      7, 0.01);
}

}  // namespace
}  // namespace dfsim::test
