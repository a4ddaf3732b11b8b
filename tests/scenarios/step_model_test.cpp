#include "scenarios/step_model.h"

#include <gtest/gtest.h>

#include "base/errors.h"
#include "tests/support/ideal.h"
#include "tests/support/mapped.h"

namespace dfsim::test {
namespace {

/// A prompt's second chunk, a whole prompt, and three sequences that decode.
const Batch ragged{{{1, 64, 32, 1}, {1, 0, 16, 1}, {2, 100, 1, 1, true}, {1, 7, 1, 1, true}}};

TEST(Batch, ItsFullestShareTakesTheLongestSequences) {
  const Batch half = ragged.share(3);
  EXPECT_EQ(half.sequences(), 3);
  // Of the lengths 32, 16, 1, 1 and 1, it has the first, the second and the fourth.
  EXPECT_EQ(half.tokens(), 32 + 16 + 1);
  EXPECT_EQ(ragged.share(5).tokens(), ragged.tokens());
}

TEST(StepModel, TimesARaggedBatchByItsOwnWork) {
  const Scenario scenario = scenario_of(ideal_chip + tiny_llama +
                                        "workload.batch=8 workload.seq_len=128 mapping.place.weights=sram "
                                        "mapping.place.kv=sram mapping.place.activations=sram");
  StepModel model(scenario.job, strategy_of(scenario), scenario.keys);
  // Each token sees the cache and the tokens up to itself.
  const double scores = (32 * 64 + 32 * 33 / 2.0) + 16 * 17 / 2.0 + 2 * 101 + 8;
  const double flops = 4 * (2 * 51 * tiny_layer_weights + 4 * 256 * scores) + 5 * 2 * 256 * 1000;
  EXPECT_NEAR(model.simulate(ragged).metrics.time_s, flops / 1e12, 1e-3 * flops / 1e12);
}

TEST(StepModel, EveryStrategyTimesAMixedBatchBetweenItsLongestPartAndAllOfThem) {
  for (const char* strategy : builtin_strategies) {
    for (const char* attention : {"", "workload.attention=unfused ", "model.latent.kv_rank=64 "}) {
      const Scenario scenario = scenario_of(tiny_llama + attention +
                                            "system.pe.grid=12x12 workload.batch=5 workload.seq_len=128 "
                                            "mapping.micro_batch=5 mapping.strategy=" +
                                            strategy);
      StepModel model(scenario.job, strategy_of(scenario), scenario.keys);
      const double mixed = model.simulate(ragged).metrics.time_s;
      EXPECT_GT(mixed, model.simulate(Batch{{ragged.groups[0]}}).metrics.time_s) << strategy << attention;
      EXPECT_LT(mixed, model.simulate().metrics.time_s) << strategy << attention;
    }
  }
}

TEST(StepModel, LatentAttentionExpandsPromptsAndAbsorbsTheRestInOneStep) {
  const Workload workload = scenario_of("model=deepseek-v3").job.workload;
  Flops apart;
  for (const Sequences& group : ragged.groups)
    apart += build_graph(workload.with(Batch{{group}})).model_flops();
  EXPECT_EQ(narrow(build_graph(workload.with(ragged)).model_flops()), narrow(apart));
}

TEST(StepModel, RefusesABatchWhoseCacheDoesNotFit) {
  const Scenario scenario =
      scenario_of("model=llama-2-7b workload.kind=decode system.memory.dram.capacity=16GB");
  StepModel model(scenario.job, strategy_of(scenario), scenario.keys);
  // Beside 13.48 GB of weights, 16 GB hold 4 caches of 1,025 x 512 KiB.
  EXPECT_NO_THROW(model.simulate(Batch{{{4, 1024, 1, 1, true}}}));
  EXPECT_THROW(model.simulate(Batch{{{5, 1024, 1, 1, true}}}), DoesNotFit);
}

}  // namespace
}  // namespace dfsim::test
