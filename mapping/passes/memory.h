#pragma once

#include <array>
#include <vector>

#include "mapping/mapping.h"

namespace dfsim {

/// What a forward operator, with its gradient and update, needs of memory on one chip.
struct Needs {
  std::array<Bytes, 5> stored;  ///< By Role, for all sequences of the replica.
  Bytes stash;                  ///< For each item in flight.
  Bytes workspace;              ///< While it runs.
  Bytes crossing;               ///< The activations that a cut just before it has to carry.
  Bytes output;
};

/// The needs of each forward operator of a block, and at the end an entry for a cut after the last.
std::vector<Needs> needs_of(const Plan& plan, const Block& block);

/// The items whose forward pass a stage has run and whose backward pass it has not, at most. It does not
/// hold for virtual stages under 1F1B.
Count items_in_flight(const Plan& plan, Count stage);

/// What one replica may use of a memory on one chip.
Bytes room_in(const Plan& plan, TierId tier);

}  // namespace dfsim
