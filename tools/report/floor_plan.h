#pragma once

#include <map>
#include <vector>

#include "sim/trace/reader.h"

namespace dfsim::report {

/// Where the work of one step sits: on which chips, and where on each.
struct FloorPlan {
  struct Chip {
    std::vector<trace::PlacementRow> regions;
    std::vector<trace::LinkRow> links;
    double busy_pe_s = 0;    ///< The busy PE-seconds of one replica.
    bool is_coarse = false;  ///< Its regions or links stand for cells of many.
  };
  struct Cable {
    trace::Name name;
    double bytes = 0;
    double busy_s = 0;  ///< How long the sender's busiest port of that name is busy.
  };

  trace::StepRow step;
  std::map<std::int32_t, Chip> chips;
  std::map<std::pair<std::int32_t, std::int32_t>, Cable> cables;  ///< By the chips at their ends.
  std::size_t sections = 0;  ///< All of them, though the shortest may not be drawn.
};

/// The plan of the step that takes most time. Once `most_shapes` regions and links are spent, further chips
/// come without them.
FloorPlan floor_plan(const trace::Reader& trace, std::size_t most_shapes);

}  // namespace dfsim::report
