#pragma once

#include <optional>
#include <vector>

#include "mapping/strategy.h"

namespace dfsim {

/// How some of a job's chips are divided. The rest idle.
struct Division {
  Count dp = 1;
  Count tp = 1;
  Count pp = 1;
  Count cp = 1;
  Count fsdp = 1;

  friend bool operator==(const Division&, const Division&) = default;
};

/// The divisions that agree with the user's keys and that the software has, and the steps between them.
class ParallelismSpace {
 public:
  ParallelismSpace(const Job& job, const Strategy& strategy, const Keys& given, bool thorough);

  /// Whoever names a way of dividing gets it plain: pp with even stages, tp and dp with nothing more sharded.
  /// Only a `thorough` search looks past that.
  bool keeps_plain(std::string_view key) const;

  /// Where a descent begins: wide and narrow tp groups, FSDP, and a single replica.
  std::vector<Division> first_guesses() const;
  /// That division with ever more stages, from the fewest that could hold the weights.
  std::vector<Division> deepening(Division ways) const;
  /// Those that spread a replica widest, for when no first guess fits.
  std::vector<Division> last_resorts() const;

  bool may_hold_weights() const { return weight_chips_ <= real(job_->chips); }

  static constexpr std::size_t step_kinds = 18;
  /// A neighbour, if there is one of that kind.
  std::optional<Division> step(Division from, std::size_t kind) const;

 private:
  /// With as many replicas as shorten a replica's batch, up to `most_replicas`.
  std::optional<Division> filled(Division ways, Count most_replicas) const;
  /// The most stages that there are chips for.
  Count deepest(const Division& ways) const;
  Count width_from(Count tp) const;
  Count width_up_to(Count tp) const;

  const Job* job_;
  const Strategy* strategy_;
  Keys keys_;
  bool thorough_;
  Settings given_;
  bool dp_open_;
  bool pp_open_;
  bool cp_open_;
  bool fsdp_open_;
  std::vector<Count> widths_;  ///< The values of tp, in rising order.
  Count layers_ = 1;
  Count most_stages_ = 1;
  double weight_chips_ = 0;  ///< How many chips the weights alone fill.
};

}  // namespace dfsim
