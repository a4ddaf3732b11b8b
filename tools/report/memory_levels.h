#pragma once

#include <string>
#include <vector>

#include "sim/trace/reader.h"

namespace dfsim::report {

/// The use of one memory of one chip over time.
struct MemoryLevels {
  struct Level {
    double time;
    double bytes;
    bool sloped = false;  ///< It ends a jump, over which the use moved here steadily.
  };
  std::string tier;
  std::int32_t chip = 0;
  double capacity = 0;
  double peak = 0;
  std::vector<Level> levels;  ///< Each holds until the next.
};

/// Across a jump, whose periods have no rows, the levels are the peaks of the periods on either side.
std::vector<MemoryLevels> memory_levels(const trace::Reader& trace);

/// Keeps the lowest, highest and last level in each of so many buckets of time.
void thin_out(MemoryLevels& memory, double end, std::size_t buckets);

}  // namespace dfsim::report
