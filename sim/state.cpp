#include "sim/state.h"

namespace dfsim {

Ports::Ports(const Program& program, bool fold)
    : program_(&program), fold_(fold), elsewhere_(program.resources.size()) {
  homes_.reserve(program.resources.size());
  for (const Resource& resource : program.resources)
    homes_.push_back({{resource.energy.real(), resource.cause, resource.virtual_channels > 0,
                       resource.sharing == Sharing::fair, resource.per_replica}});
}

int Ports::first_on(ResourceId resource, std::int32_t chip) {
  Home& home = homes_[resource];
  std::vector<int>& elsewhere = elsewhere_[resource];
  if (home.chip != none && chip >= std::ssize(elsewhere)) elsewhere.resize(chip + 1, none);
  int& first = home.chip == none ? home.first : elsewhere[chip];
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
  for (const Group& group : groups) {
    homes_[group.resource] = {traits(group.resource)};
    elsewhere_[group.resource].clear();
  }
  groups.clear();
  states.clear();
}

}  // namespace dfsim
