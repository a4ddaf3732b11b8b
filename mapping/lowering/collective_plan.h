#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mapping/lowering/collective_costs.h"

namespace dfsim {

/// A collective among chips; see Collectives::run.
struct GroupCollective {
  Collective kind;
  Bytes bytes;
  CopyAxis group;
  CopyAxis others;
  Count copies_a_token;
  bool scheduled;
};

/// A collective along one row, or else parts that run in turn or side by side. Those side by side use
/// different axes of the network, so they never meet on a link.
struct PlanPart {
  std::shared_ptr<const RowPlan> row;
  std::vector<PlanPart> parts;
  bool side_by_side = false;
  Count repeats = 1;
  Seconds time;  ///< Estimated, with all repeats.
};

struct CollectivePlan {
  std::optional<RowCollective> rendezvous;  ///< Who meets first, unless the call is eager.
  PlanPart messages;
  Seconds time;
};

/// Spreads a collective over the levels and axes that its group spans. An all-reduce scatters from the
/// innermost outward, reduces on the outermost, and gathers back.
CollectivePlan plan_collective(const ProgramBuilder& builder, const GroupCollective& collective);

}  // namespace dfsim
