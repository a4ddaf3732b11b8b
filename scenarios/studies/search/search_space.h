#pragma once

#include <optional>
#include <vector>

#include "scenarios/scenario.h"

namespace dfsim {

/// A strategy, with the chips divided.
struct Division {
  const Strategy* strategy;
  Count dp = 1;
  Count tp = 1;
  Count pp = 1;

  Count chips() const { return dp * tp * pp; }
};

/// The strategies that search tries: the one that the scenario names, or else `system.compiler.searched`.
std::vector<const Strategy*> strategies_to_search(const Scenario& scenario);

/// Every division of the scenario's chips. With `most_chips`, those of any number up to it in which dp
/// divides the batch and tp the heads. Throws an InputError if the scenario's keys leave the strategy none.
std::vector<Division> divisions_to_search(const Scenario& scenario, const Strategy& strategy,
                                          std::optional<Count> most_chips);

/// The mappings within one division. Each is one way to make an item, and one staging.
class Choices {
 public:
  /// What tells pipelines of the same item apart.
  struct Staging {
    Count virtual_stages = 1;
    std::vector<Count> layers_per_stage;
    OptimizerPlace optimizer = OptimizerPlace::resident;
  };

  /// `job` has the division's chips. What `given` sets stays as it is.
  Choices(const Job& job, const Division& division, const Keys& given);

  std::size_t items() const { return items_; }
  const std::vector<Staging>& stagings() const { return stagings_; }
  /// The `mapping` section of a candidate.
  Keys keys_of(std::size_t item, const Staging& staging) const;

  /// The same text means the same item, in any division with the same tp.
  std::string name_of_item(std::size_t item, bool whole) const;
  /// All that decides an item, or nothing if some of it is left to what fits. `whole` sequences need no
  /// chunk.
  std::optional<Keys> keys_of_item(std::size_t item, bool whole) const;

 private:
  void add_stagings(const Job& job, const Division& division, const Settings& given,
                    const std::vector<Knob>& knobs);
  template <class Visit>
  void for_each_pick(std::size_t item, const Visit& visit) const;

  Keys keys_;
  std::vector<Knob> searched_;  ///< An empty value leaves the key to what fits.
  std::vector<Knob> left_;      ///< To what fits.
  std::size_t items_ = 1;
  std::vector<Staging> stagings_;
  bool searches_optimizer_ = false;
};

}  // namespace dfsim
