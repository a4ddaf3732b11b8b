#pragma once

#include <array>
#include <vector>

#include "mapping/mapping.h"

namespace dfsim {

/// The memory that a forward operator, with its gradient and update, takes on one chip.
struct Footprint {
  std::array<Bytes, 5> stored;  ///< By Role, for all sequences of the replica.
  Bytes stash;                  ///< For each micro-batch in flight.
  Bytes workspace;              ///< While it runs.
  Bytes crossing;               ///< The activations that a cut just before it has to carry.
  Bytes output;
};

/// How a strategy uses a chip's memory. As it stands, it describes kernels that take turns on the whole chip.
class MemoryPolicy {
 public:
  virtual ~MemoryPolicy() = default;

  /// Changes an operator's footprint to what the strategy keeps for it.
  virtual void adjust(Footprint& /*footprint*/) const {}
  /// Whether two operators on one chip can use one copy of a weight.
  virtual bool shares_weights() const { return true; }
  /// The share of a memory that it can fill.
  virtual double usable_share(const System& /*system*/, TierId /*tier*/) const { return 1; }
  /// The most micro-batches whose forward pass a stage has run and whose backward pass it has not. It does
  /// not hold for virtual stages under 1F1B.
  virtual Count in_flight(const Mapping& mapping, Count stage) const;
};

const MemoryPolicy& memory_policy(const Mapping& mapping);

/// The footprint of each forward operator of a block, and at the end an entry for a cut after the last.
std::vector<Footprint> footprints_of(const Mapping& mapping, const Block& block);

/// Of one pass through a segment, given those of its block. `crossing` enters it, and `output` leaves it.
Footprint footprint_of(const std::vector<Footprint>& ops, const Segment& segment);

/// What one replica may use of a memory on one chip.
Bytes room_in(const Mapping& mapping, TierId tier);

}  // namespace dfsim
