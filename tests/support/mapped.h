#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "mapping/choice/choose.h"
#include "tests/support/scenario.h"

namespace dfsim::test {

/// A command line after its strategy's deciding passes. It stays in place, since the mapping points at the
/// job.
struct Mapped {
  explicit Mapped(const std::string& arguments)
      : scenario(scenario_of(arguments)),
        strategy(strategy_of(scenario)),
        mapping(choose_mapping(scenario.job, strategy, scenario.keys).mapping) {}
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;

  const Program& lowered() { return program = lower(mapping, strategy); }

  Scenario scenario;
  const Strategy& strategy;
  Mapping mapping;
  Program program;
};

/// The first block, operator or tensor of that name.
template <class List>
const auto& named(const List& list, std::string_view name) {
  const auto found = std::ranges::find_if(list, [&](const auto& item) { return item.name == name; });
  if (found == list.end()) throw std::out_of_range("nothing is named " + std::string(name));
  return *found;
}

/// GoogleTest cannot print 128 bits.
inline Count narrow(Wide number) {
  return static_cast<Count>(number);
}
inline Count narrow(Bytes bytes) {
  return narrow(bytes.value());
}
inline Count narrow(Flops flops) {
  return narrow(flops.value());
}

}  // namespace dfsim::test
