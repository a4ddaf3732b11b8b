#include "mapping/strategies/tiled/read_ahead.h"

#include <algorithm>

#include "mapping/lowering/collective_plan.h"
#include "mapping/strategies/tiled/multicast_matmul.h"

namespace dfsim {
namespace {

/// How long the memory has nothing to do, from the end of the operator before to the start of this one's
/// work.
Seconds idle_time(const ProgramBuilder& builder, const Block& block, const Op& op) {
  const Overheads& overhead = builder.system().overhead;
  if (op.kind != OpKind::collective) return overhead.kernel;
  const CopyAxis group = builder.mapping().axis_of(op.group);
  if (group.count == 1) return {};
  const Bytes bytes = size_of(op.elements, block.tensors[op.reads[0].tensor].format);
  return overhead.collective + plan_collective(builder, {op.collective, bytes, group, {}, 1, false}).time;
}

}  // namespace

ReadAhead plan_read_ahead(const ProgramBuilder& builder) {
  const Mapping& mapping = builder.mapping();
  ReadAhead plan;
  if (!mapping.kept.prefetched || mapping.workload().trains()) return plan;
  const MemoryTier& memory = builder.system().tiers[mapping.settings.weights_in];
  const double rate = (memory.bandwidth * memory.efficiency).real();
  for (const Block& block : mapping.graph.blocks) {
    double buffered = 0;
    // A layer follows another, so the second round begins with what the first has left.
    for (int round = 0; round < (block.kind == BlockKind::layer ? 2 : 1); ++round) {
      for (const Op& op : block.ops) {
        buffered =
            std::min(buffered + idle_time(builder, block, op).real() * rate, mapping.kept.prefetched.real());
        // Which experts are needed is known only once the router has run.
        if (!product_on_cores(mapping, op) || op.experts > 0 || block.role(op.reads[1]) != Role::weight)
          continue;
        const double weights = block.bytes(op.reads[1]).real() * (1 - mapping.kept.weight_share);
        buffered -= plan[{block.name, op.name}] = std::min(buffered, weights);
      }
    }
  }
  return plan;
}

}  // namespace dfsim
