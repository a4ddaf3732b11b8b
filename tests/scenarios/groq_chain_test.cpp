#include <gtest/gtest.h>

#include "sim/simulate.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

const std::string decode = "workload.kind=decode workload.seq_len=1024 ";
const std::string groq = decode + "system=groqchip model=llama-2-70b workload.precision=int8 ";
const std::string lpx = decode +
                        "system=groq3-lpx system.network.node.latency=0s model=llama-3.1-70b "
                        "workload.precision=fp8 ";

void expect_bound(const std::string& arguments, double seconds, Cause cause) {
  const Result result = run_line(arguments);
  ASSERT_EQ(result.refusal.value_or(""), "");
  EXPECT_NEAR(result.metrics.bound_s, seconds, 0.01 * seconds);
  EXPECT_EQ(result.metrics.bound_by_cause[index_of(cause)], std::ranges::max(result.metrics.bound_by_cause));
  EXPECT_GE(result.metrics.time_s, result.metrics.bound_s);
}

TEST(GroqChain, BoundOf576ChipsIsReadsPlusHops) {
  // 68.9 GB over 8 x 80 TB/s, and 71 hand-ons and 160 all-reduces of 722 ns.
  expect_bound(groq + "mapping.tp=8 mapping.pp=72", 274e-6, Cause::latency);
  const Metrics metrics = run_line(example("groq-chain")).metrics;
  EXPECT_NEAR(metrics.bound_by_cause[index_of(Cause::latency)], 167e-6, 1.67e-6);
}

TEST(GroqChain, FewerStagesSaveHops) {
  expect_bound(groq + "mapping.tp=8 mapping.pp=38", 250e-6, Cause::latency);
}

TEST(GroqChain, SingleChipsInAChainAreBoundByTheirReads) {
  expect_bound(groq + "mapping.tp=1 mapping.pp=301", 1.08e-3, Cause::memory);
}

TEST(GroqChain, LpxChainWithoutHopLatencyIsItsReadsAlone) {
  expect_bound(lpx + "mapping.tp=1 mapping.pp=142", 464e-6, Cause::memory);
}

TEST(GroqChain, OneH100IsBoundByItsMemory) {
  // 68.9 GB over 3.35 TB/s.
  expect_bound(decode + "system=h100 model=llama-2-70b workload.precision=int8", 20.6e-3, Cause::memory);
}

TEST(GroqChain, OneChipFewerDoesNotFit) {
  EXPECT_TRUE(mentions(run_line(groq + "mapping.tp=1 mapping.pp=300").refusal.value_or(""),
                       {"sram", "230 MB", "301 chips"}));
  EXPECT_TRUE(mentions(run_line(lpx + "mapping.tp=1 mapping.pp=141").refusal.value_or(""),
                       {"sram", "500 MB", "142 chips"}));
}

TEST(GroqChain, BetterHardwareStillFits) {
  // Faster parts move the cuts, and a stage that begins inside a layer stashes more to recompute from.
  const std::string tight =
      "system=groqchip model=bert-large workload.kind=train workload.batch=4 workload.seq_len=2048 "
      "mapping.recompute=full ";
  for (const char* better :
       {"", "system.clock=3GHz", "system.network.node.bandwidth=200GB/s", "system.pe.memory=60MB"}) {
    for (const char* chips : {" chips=40", " chips=42"})
      EXPECT_EQ(run_line(tight + better + chips).refusal.value_or(""), "") << better << chips;
  }
}

TEST(GroqChain, TokenAtTheBoundAndTheTdpCostsUnderHalfAJoule) {
  const Result result = run_line(groq + "mapping.tp=8 mapping.pp=72 workload.batch=72");
  ASSERT_EQ(result.refusal.value_or(""), "");
  EXPECT_NEAR(576 * 215 * result.metrics.bound_s / 72, 0.472, 0.00472);
}

TEST(GroqChain, NothingWaitsForAResourceInTheReplay) {
  Mapped mapped(groq + "mapping.tp=8 mapping.pp=72 workload.batch=72");
  const Outcome outcome = simulate(mapped.lowered());
  ASSERT_GE(outcome.loads.size(), 72 * 3);
  for (const PortLoad& port : outcome.loads) ASSERT_EQ(port.load.waited, 0);
}

}  // namespace
}  // namespace dfsim::test
