#pragma once

#include <set>
#include <vector>

#include "mapping/program/program.h"

namespace dfsim {

/// Finds the calls that have their resources to themselves. Such a routine takes the same time whenever it is
/// called, so its run is memoised. Any other is simulated in place at each call.
class Contention {
 public:
  explicit Contention(const Program& program);

  bool is_private(const Step& call) const { return !contested_.contains(&call); }

 private:
  struct Use {
    ResourceId resource;
    std::int32_t port;
    Count chip;
    friend auto operator<=>(const Use&, const Use&) = default;
  };

  void add_uses(const Thread& thread, const Step& step, std::vector<Use>& uses) const;
  void analyse(const Routine& routine);

  const Program* program_;
  std::vector<std::vector<Use>> uses_;  ///< What the first copy of each routine uses.
  std::set<const Step*> contested_;
};

}  // namespace dfsim
