#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "mapping/lowering/builder.h"

namespace dfsim {

/// Lowers collectives to messages, in the way that collective_plan.h finds fastest.
class Collectives {
 public:
  /// `scheduled` fixes the start of every message, so that none ever waits.
  explicit Collectives(ProgramBuilder& builder, bool scheduled = false)
      : builder_(&builder), scheduled_(scheduled) {}

  /// Adds a collective over `group` to a thread. `bytes` is the whole buffer on one chip, and along `others`
  /// further groups do the same. An all-to-all's buffer holds `copies_a_token` of each token, of which only
  /// one goes to each node.
  void run(Thread& thread, Collective kind, Bytes bytes, CopyAxis group, CopyAxis others = {},
           Count copies_a_token = 1);

 private:
  ProgramBuilder* builder_;
  bool scheduled_;
  std::map<std::tuple<Collective, Bytes, Count, Count, Count, Count, Count>, RoutineId> lowered_;
};

}  // namespace dfsim
