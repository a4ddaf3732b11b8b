#include <gtest/gtest.h>

#include "tests/support/scenario.h"

namespace dfsim::test {

TEST(GroqChain, BoundOf576ChipsIsReadsPlusHops) {
  // 68.9 GB over 8 x 80 TB/s, and 71 hand-ons and 160 all-reduces of 722 ns.
  const Result result = run_line(example("groq-chain"));
  EXPECT_NEAR(result.metrics.bound_s, 274e-6, 2.74e-6);
}

}  // namespace dfsim::test
