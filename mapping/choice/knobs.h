#pragma once

#include <vector>

#include "mapping/strategy.h"

namespace dfsim {

/// What tells one strategy's usual knobs from another's.
struct Habits {
  bool weights_on_chip = true;  ///< Tries SRAM before the off-chip tiers.
  bool activations_on_chip = true;
  Count micro_batch = 0;  ///< The preferred; zero for the largest that keeps the pipeline busy.
  Count chunk = 0;        ///< The preferred; zero for whole sequences.
  Schedule schedule = Schedule::one_f_one_b;
  std::vector<Recompute> recompute{Recompute::none, Recompute::attention, Recompute::full};
};

/// Placement, micro-batch, chunk, stages, collectives and, for training, the optimiser and recomputation.
std::vector<Knob> usual_knobs(const Job& job, const Settings& settings, const Habits& habits);

/// Gives a knob other values, or adds it.
void set_knob(std::vector<Knob>& knobs, Knob knob);
void drop_knobs(std::vector<Knob>& knobs, const std::vector<std::string_view>& keys);

/// In rising order.
std::vector<Count> divisors(Count number);

/// Sizes for pieces of `whole`, from `largest` down to 1: divisors where there is one near.
std::vector<std::string> piece_sizes(Count whole, Count largest);

}  // namespace dfsim
