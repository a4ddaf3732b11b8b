#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "mapping/cost/op_cost.h"
#include "mapping/mapping.h"

namespace dfsim {

/// The bytes that some operators move to and from one off-chip memory.
struct TierTraffic {
  double read = 0;
  double written = 0;

  /// The bytes on the memory's busier channel.
  double on_a_channel(const MemoryTier& memory) const {
    return memory.duplex ? std::max(read, written) : read + written;
  }
};
using MemoryTraffic = std::map<TierId, TierTraffic>;

/// How operators come by the activations that they do not make themselves.
enum class Operands : std::uint8_t {
  blocked,   ///< From their memory, and again for each block of a product that exceeds the SRAM.
  streamed,  ///< From their memory, once.
  routed,    ///< Over the NoC, from other operators.
};

/// The share of an access that goes to its memory, and is not served by what the chip keeps.
double off_chip_share(const Mapping& mapping, const Tensor& tensor, bool must_be_stored = false);

/// Whether a product has to turn its first operand into the format of its arithmetic.
bool quantises(const Mapping& mapping, const Block& block, const Op& op);

/// What `ops` move by tier. Activations that they keep among themselves stay on the chip.
MemoryTraffic traffic_of(const Mapping& mapping, const Block& block, const std::vector<const Op*>& ops,
                         Operands operands);

/// How long `pes` PEs take over the traffic with the memories that are stacked over them.
Seconds stacked_time(const MemoryTraffic& traffic, const System& system, double pes);

std::vector<const Op*> all_ops(const Block& block);

}  // namespace dfsim
