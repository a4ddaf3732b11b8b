#pragma once

#include <vector>

#include "mapping/choice/knobs.h"
#include "mapping/mapping.h"

namespace dfsim {

/// What crosses from each square of a stage to the next. Throws DoesNotFit if the chip has too few.
std::vector<Bytes> fill_squares(const Mapping& mapping, Count stage);

/// Cuts a model between layers, so that the fullest chip holds least. A draft stays with the embedding.
void balance_bytes(Mapping& mapping);

/// `mapping.grid`: the fastest square first, and then those that are slower but hold more. `search` compares
/// them all. `settings` has the micro-batch that they are ranked for.
Knob grid_knob(const Job& job, const Settings& settings);

}  // namespace dfsim
