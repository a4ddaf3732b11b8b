#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "scenarios/studies/goals.h"
#include "scenarios/studies/search/pipeline_bound.h"

namespace dfsim {

/// The least that the steps of a candidate take. Infinite if it cannot fit.
struct LeastTime {
  double first = 0;
  double each_later = 0;       ///< Of `generate`'s decode steps.
  bool may_rise = false;       ///< A closer look would tell more.
  bool needs_mapping = false;  ///< That look has to run the strategy's deciding passes.
};

/// A scenario that search maps, one for each combination in `search.over`, and what can be known of its
/// candidates without playing them.
class Variant {
 public:
  /// `changes` are the values from `search.over`, which `keys` already hold.
  Variant(Keys keys, Keys changes);

  const Keys& keys() const { return keys_; }
  const Keys& changes() const { return changes_; }
  const Scenario& scenario() const { return scenario_; }
  Choices choices(const Division& division);

  /// For any mapping within the division: from the hardware's peaks and capacities.
  LeastTime least_time(const Division& division);
  /// For each staging of one item, and no less than `floor`.
  std::vector<LeastTime> least_times(const Division& division, const Choices& choices, std::size_t item,
                                     LeastTime floor);
  /// For a bound that `may_rise`. Throws what the deciding passes throw. If the new bound still may, it waits
  /// for the play of an item, which is put on a list if the caller `wants` it.
  LeastTime look_closer(const Division& division, const Choices& choices, std::size_t item,
                        const Choices::Staging& staging, LeastTime floor, bool wants);
  std::size_t wanted() const;
  void play_wanted(int workers);
  double total(LeastTime time) const;

  /// Any result of this variant tells how much work its rates count.
  void learn_from(const Json& result);
  /// The best that a figure can be on so many chips, if that is known.
  std::optional<double> best_case(const Goal& goal, Count chips, LeastTime time) const;

 private:
  PipelineBound& bound_of(const Strategy& strategy, std::size_t step);

  Keys keys_;
  Keys changes_;
  Scenario scenario_;
  Job job_;  ///< With the chips of the division at hand.
  std::vector<Workload> steps_;
  std::map<Count, std::vector<Graph>> graphs_;  ///< Of each step, by the batch of a replica.
  std::map<std::pair<const Strategy*, std::size_t>, PipelineBound> bounds_;
  std::map<std::string, double> work_;  ///< Each rate, times the time that it is over.
};

}  // namespace dfsim
