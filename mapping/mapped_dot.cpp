#include "mapping/mapped_dot.h"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "base/text.h"
#include "graph/ir/dot.h"
#include "mapping/passes/extract.h"

namespace dfsim {
namespace {

Block ops_of(const Graph& graph, const Segment& segment) {
  Block part = graph.blocks[segment.block];
  part.ops.clear();
  for (const Op& op : graph.blocks[segment.block].ops) {
    const auto [from, to] = segment.part_of(op.origin);
    const bool collective = op.kind == OpKind::collective;
    if (from != to && (!collective || to == 1))
      part.ops.push_back(collective ? op : part_of(part, op, from, to));
  }
  if (segment.from != Cut{}) part.input.reset();
  return part;
}

}  // namespace

std::string to_dot(const Mapping& mapping) {
  DotWriter dot;
  std::optional<Count> previous;
  std::string carried;
  Count first_op = 0;
  for (std::size_t index = 0; index < mapping.stages.size(); ++index) {
    const Stage& stage = mapping.stages[index];
    const Count chip = mapping.chip_of(stage.slot);
    dot.begin_group(mapping.settings.tp == 1 ? fmt::format("stage {}, chip {}", index, chip)
                                             : fmt::format("stage {}, chips {} to {}", index, chip,
                                                           chip + mapping.settings.tp - 1));
    for (const Segment& segment : stage.segments) {
      const auto region_of = [&](const Op& op) {
        if (mapping.decisions.regions.empty() || op.phase != Phase::forward) return std::string();
        const Region& region = mapping.decisions.regions[first_op + op.origin - segment.from.op];
        return fmt::format("{}{}x{} at {}, {}", segment.repeat > 1 ? "first on " : "on ", region.width,
                           region.height, region.x, region.y);
      };
      const Block ops = ops_of(mapping.graph, segment);
      const DotWriter::Ends ends = dot.add(ops, repeated(ops, segment.repeat), region_of);
      if (previous) dot.link(*previous, ends.first, std::exchange(carried, ""));
      previous = ends.last;
      first_op += (segment.to.op - segment.from.op) * segment.repeat;
    }
    dot.end_group();
    carried = to_text(stage.output);
  }
  return std::move(dot).finish();
}

}  // namespace dfsim
