#include "sim/state.h"

namespace dfsim {

int Ports::first_on(ResourceId resource, std::int32_t chip) {
  Home& home = homes_[resource];
  if (home.chip != none && chip >= std::ssize(home.elsewhere)) home.elsewhere.resize(chip + 1, none);
  int& first = home.chip == none ? home.first : home.elsewhere[chip];
  if (home.chip == none) home.chip = chip;
  if (first == none) {
    first = static_cast<int>(states.size());
    const Resource& used = program_->resources[resource];
    const int count = fold_ && used.per_replica ? 1 : static_cast<int>(used.ports);
    states.resize(states.size() + count);
    groups.push_back({resource, chip, first, count});
  }
  return first;
}

void Ports::clear() {
  for (const Group& group : groups) homes_[group.resource] = {};
  groups.clear();
  states.clear();
}

}  // namespace dfsim
