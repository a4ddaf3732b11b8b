#include <gtest/gtest.h>

#include "tests/support/ideal.h"
#include "tests/support/mapped.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

TEST(Sections, CompilersLimitsBindUnlessAWholeGraphIsMappedByHand) {
  // The product takes one PE 2.048 ms, and its 1,024 rows add a microsecond each.
  const std::string product = compute_only +
                              "system.pe.grid=4x1 system.noc.link_bandwidth=1000PB/s "
                              "mapping.strategy=sections workload.kind=matmul workload.m=1024 "
                              "workload.k=1000 workload.n=1000 software.compiler.token_interval=1us "
                              "software.compiler.max_kernel_pes=1 ";
  EXPECT_NEAR(time_of(product + "mapping.level=O3"), 3.072e-3, 1e-6);
  EXPECT_NEAR(time_of(product + "mapping.level=O3 software.maps_by_hand=true"), 0.512e-3, 1e-6);
  EXPECT_NEAR(time_of(product + "mapping.level=O1 software.maps_by_hand=true"), 3.072e-3, 1e-6);
}

TEST(Sections, EachLayersUpdateIsASectionAtO3) {
  // The chip holds a whole pass in one section, so only the updates grow with the layers.
  const auto sections = [](const char* layers) {
    return Mapped(compute_only +
                  "system.pe.grid=32x32 model=gpt2-small workload.kind=train mapping.strategy=sections "
                  "mapping.level=O3 model.layers=" +
                  layers)
        .lowered()
        .sections;
  };
  EXPECT_EQ(sections("5") - sections("2"), 3);
}

}  // namespace
}  // namespace dfsim::test
