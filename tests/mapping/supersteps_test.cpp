#include <gtest/gtest.h>

#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// Two PEs of 1,024 FLOP a nanosecond, with ports of 32 B in one.
const std::string two_tiles =
    "system=generic software=bare system.pe.grid=2x1 system.pe.memory=50MiB system.pe.overlaps_noc=false "
    "system.noc.topology=crossbar system.noc.barrier=1us system.overhead.kernel=2us workload.kind=matmul "
    "workload.k=1024 workload.n=1024 mapping.place.weights=sram mapping.place.activations=sram ";
/// Each PE keeps half of the weights, receives all 2 MiB of 1,024 rows over one hop, and does 2^30 FLOPs.
constexpr double superstep = 1e-6 + (65.536e-6 + 1e-9) + (2e-6 + 1048.576e-6);

TEST(Supersteps, AreABarrierAnExchangeAndCompute) {
  const Metrics metrics = run_line(two_tiles + "workload.m=1024 mapping.strategy=pipeline").metrics;
  EXPECT_NEAR(metrics.time_s, superstep, 1e-11);
  EXPECT_EQ(metrics.transfers, 1);
}

TEST(Supersteps, CostTheSameOnAFixedSchedule) {
  EXPECT_NEAR(time_of(two_tiles + "workload.m=1024 mapping.strategy=static"), superstep, 1e-9);
}

TEST(Supersteps, ProductThatOverflowsTheTemporaryMemoryRunsInPasses) {
  // Operands and sums take 4 MiB of a PE for 1,024 rows, and 6 MiB or more for 2,048.
  const std::string tall = two_tiles + "workload.m=2048 mapping.strategy=pipeline ";
  const Metrics metrics = run_line(tall + "software.kernels.temporary_share=0.1").metrics;
  EXPECT_NEAR(metrics.time_s, 2 * superstep, 1e-11);
  EXPECT_EQ(metrics.transfers, 2);
  EXPECT_EQ(run_line(tall + "software.kernels.temporary_share=0.2").metrics.transfers, 1);
}

}  // namespace
}  // namespace dfsim::test
