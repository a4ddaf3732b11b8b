#pragma once

#include <string>
#include <vector>

#include "tools/report/activity.h"

namespace dfsim::report {

/// A row of the page's timeline.
struct TimelineRow {
  std::string label;
  std::string_view kind;      ///< The kind of its tracks, or "critical".
  std::size_t width = 1;      ///< The blocks that it takes to keep the row busy.
  std::vector<Block> blocks;  ///< In order of their starts.
};

/// The critical path and then the tracks, on no more rows than a page can show. Neighbours that are too short
/// to see become sums, until at most `most_blocks` are left.
std::vector<TimelineRow> timeline_rows(Activity activity, std::size_t most_blocks);

}  // namespace dfsim::report
