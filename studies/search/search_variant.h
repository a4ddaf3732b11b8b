#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "studies/goals.h"
#include "studies/search/layer_probes.h"

namespace dfsim {

/// The least that the steps of a candidate take. Infinite if it cannot fit.
struct LeastTime {
  /// What can raise it next, each at a higher cost than the one before.
  enum class Next : std::uint8_t { probe_layers, probe_rest, decide, lower, nothing };

  double first = 0;
  double each_later = 0;  ///< The bound on each decode step of `generate`.
  Next next = Next::nothing;

  /// Whether a probe that many candidates share can still raise it.
  bool awaits_probe() const { return next <= Next::probe_rest; }
};

/// A scenario that search maps, one for each combination in `search.over`, and what can be known of its
/// candidates without simulating them.
class Variant {
 public:
  /// `changes` are the values from `search.over`, which `keys` already hold.
  Variant(Keys keys, Keys changes);

  const Keys& keys() const { return keys_; }
  const Keys& changes() const { return changes_; }
  const Scenario& scenario() const { return scenario_; }

  Choices choices(const Strategy& strategy, const Parallelism& ways);

  /// Bounds every mapping with that parallelism, from the hardware's peaks and capacities.
  LeastTime least_time(const Parallelism& ways);
  /// Bounds each staging of one setup. No bound is below `floor`.
  std::vector<LeastTime> least_times(const Choices& choices, std::size_t setup, LeastTime floor);
  /// Tightens a bound by its `next` method. Throws what the strategy's passes throw.
  LeastTime tighten(const Choices& choices, std::size_t setup, const Choices::Staging& staging,
                    LeastTime least);

  double total(LeastTime time) const;
  /// Any result of this variant tells how much work its rates count.
  void learn_from(const Json& result);
  /// The best that a metric can be on so many chips, if that is known.
  std::optional<double> best_case(const Goal& goal, Count chips, LeastTime time) const;

 private:
  LayerProbes& probes_of(const Strategy& strategy, std::size_t step);
  LayerProbes::Probe& probe_of(const Choices& choices, std::size_t setup, std::size_t step);
  LayerProbes::Probe& probe_of(const Strategy& strategy, const Choice& choice, std::size_t step);

  Keys keys_;
  Keys changes_;
  Scenario scenario_;
  Job job_;  ///< It has the chips of the parallelism at hand.
  std::vector<Workload> steps_;
  std::map<Count, std::vector<Graph>> graphs_;  ///< The graph of each step, by a replica's batch.
  std::map<std::pair<const Strategy*, std::size_t>, LayerProbes> probes_;
  std::map<std::string, double> work_;  ///< Each rate, times the time that it is over.
};

}  // namespace dfsim
