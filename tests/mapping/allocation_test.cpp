#include <gtest/gtest.h>

#include "mapping/passes/allocate.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

TEST(Allocation, PaceFollowsTheWorkAndLatencyItsSquareRoot) {
  const auto curve_for = [](double work) {
    return ScalingCurve([=](Count pes) { return Seconds(work / real(pes)); }, 1, 100'000);
  };
  const ScalingCurve light = curve_for(1);
  const ScalingCurve heavy = curve_for(16);
  const std::vector<KernelDemand> kernels{{&light}, {&heavy}};
  const auto light_pes = [&](auto cost) { return real(allocate_for(kernels, 8500, cost).front()); };
  EXPECT_NEAR(light_pes([](Seconds /*sum*/, Seconds pace) { return pace; }), 8500 / 17.0, 5);
  // Sizes are a third apart.
  EXPECT_NEAR(light_pes([](Seconds sum, Seconds /*pace*/) { return sum; }), 8500 / 5.0, 8500 / 5.0 / 3);
}

const std::string one_user = "system=cs3 mapping.strategy=whole-graph workload.kind=decode ";

TEST(Allocation, DraftThatIsMostlyRightSpeedsUpOneUser) {
  const std::string line = one_user + "chips=6 model=llama-3.1-70b ";
  // A round yields 3.36 tokens, for one pass of the model and four of a draft with a fifth of its layers.
  const double gain =
      time_of(line) /
      time_of(line + "workload.speculative.draft=llama-3.2-1b workload.speculative.acceptance=0.8");
  EXPECT_GT(gain, 1.5);
  EXPECT_LT(gain, 3.36);
}

TEST(Allocation, ExpertsDecodeFasterThanADenseModelWithMoreActiveWeights) {
  EXPECT_LT(time_of(one_user + "chips=8 model=gpt-oss-120b"),
            time_of(one_user + "chips=8 model=llama-3.1-70b"));
}

TEST(Allocation, MoreSramAndNarrowerWeightsAreNoSlower) {
  const std::string line = one_user + "model=llama-3.1-70b mapping.dp=1 mapping.pp=6 ";
  for (const char* better : {"system.pe.memory=96KiB", "workload.weights=fp8"})
    EXPECT_LE(time_of(line + better), 1.05 * time_of(line)) << better;
}

}  // namespace
}  // namespace dfsim::test
