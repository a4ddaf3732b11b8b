#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "mapping/lowering/builder.h"

namespace dfsim {

/// Lowers collectives to messages. One that spans several axes of the network runs along each in turn: an
/// all-reduce scatters inward to outward, reduces on the outermost axis, and gathers back.
class Collectives {
 public:
  /// `scheduled` fixes the start of every message, so that none ever waits.
  explicit Collectives(ProgramBuilder& builder, bool scheduled = false)
      : builder_(&builder), scheduled_(scheduled) {}

  /// Adds a collective over `group` to a thread. `bytes` is the whole buffer on one chip, and along `others`
  /// further groups do the same.
  void run(Thread& thread, Collective kind, Bytes bytes, CopyAxis group, CopyAxis others = {});

 private:
  RoutineId lower(Collective kind, Bytes bytes, CopyAxis group, CopyAxis others);

  ProgramBuilder* builder_;
  bool scheduled_;
  std::map<std::tuple<Collective, Bytes, Count, Count, Count>, RoutineId> lowered_;
};

}  // namespace dfsim
