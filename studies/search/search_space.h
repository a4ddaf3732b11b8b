#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mapping/choice/choose.h"
#include "scenarios/scenario.h"

namespace dfsim {

/// The strategies that search tries: the one that the scenario names, or else `system.compiler.searched`.
std::vector<const Strategy*> strategies_to_search(const Scenario& scenario);

/// Every way to divide the scenario's chips, or the number that a descent has `used`. With `most_chips`,
/// every way to divide so many, and those of any number up to it in which dp divides the batch and tp the
/// heads. Throws an InputError if the scenario's keys leave the strategy none.
std::vector<Parallelism> parallelisms_to_search(const Scenario& scenario, const Strategy& strategy,
                                                std::optional<Count> most_chips, Count used);

/// The mappings within one parallelism. Each is one setup, which decides what a micro-batch does, and one
/// staging.
class Choices {
 public:
  /// What tells pipelines of the same micro-batch apart.
  struct Staging {
    Count virtual_stages = 1;
    std::vector<Count> layers_per_stage;
    OptimizerPlace optimizer = OptimizerPlace::resident;
  };

  /// `job` has that many chips. What `given` sets stays as it is.
  Choices(const Job& job, const Strategy& strategy, const Parallelism& ways, const Keys& given);

  const Strategy& strategy() const { return *strategy_; }
  const Parallelism& ways() const { return settings_; }
  std::size_t setups() const { return setups_; }
  const std::vector<Staging>& stagings() const { return stagings_; }

  /// The `mapping` section of a candidate.
  Keys keys_of(std::size_t setup, const Staging& staging) const;
  /// The same text means the same setup, in any parallelism with the same tp. `whole` sequences need no
  /// chunk.
  std::string name_of(std::size_t setup, bool whole) const;
  /// Nothing if a part of the setup is left to what fits.
  std::optional<Settings> settings_of(std::size_t setup, bool whole) const;

 private:
  void add_stagings(const Job& job, const std::vector<Knob>& knobs);
  /// Calls `visit(knob, value)` with the setup's value of each knob. It is empty where that is left to what
  /// fits.
  template <class Visit>
  void for_each_value(std::size_t setup, const Visit& visit) const;

  const Strategy* strategy_;
  Keys keys_;
  Settings settings_;
  std::vector<Knob> knobs_;
  std::size_t setups_ = 1;
  std::vector<Staging> stagings_;
  bool searches_optimizer_ = false;
};

}  // namespace dfsim
