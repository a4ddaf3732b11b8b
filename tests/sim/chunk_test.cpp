#include "sim/trace/chunk.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace dfsim::test {
namespace {

/// Each level of the recursion moves the compressor's state to another address on the stack.
std::vector<std::uint8_t> encoded_at_depth(const std::vector<std::uint8_t>& rows, int depth) {
  [[maybe_unused]] volatile char frame[1 << 16];
  frame[0] = 0;
  if (depth > 0) return encoded_at_depth(rows, depth - 1);
  hdf5::ChunkEncoder encoder;
  const std::span<const std::uint8_t> bytes = encoder.encode(rows, std::vector{0});
  return {bytes.begin(), bytes.end()};
}

TEST(Chunk, EqualRowsGiveEqualBytesWhereverTheStackLies) {
  std::mt19937 draw(1);
  // Left to itself, ISA-L gives other bytes for about one in 2,000 such chunks.
  for (int trial = 0; trial < 600; ++trial) {
    std::vector<std::uint8_t> rows(600);
    for (std::uint8_t& byte : rows) byte = draw() % 4;
    std::set<std::vector<std::uint8_t>> results;
    for (int depth = 0; depth < 50; ++depth) results.insert(encoded_at_depth(rows, depth));
    ASSERT_EQ(results.size(), 1);
  }
}

}  // namespace
}  // namespace dfsim::test
