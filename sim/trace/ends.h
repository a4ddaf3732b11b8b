#pragma once

#include <vector>

#include "mapping/program/program.h"

namespace dfsim::trace {

/// Who sends a transfer and who receives it. A program names only threads and queues.
struct Ends {
  ResourceId from = none;  ///< Where the sending thread works, if it does.
  ResourceId to = none;    ///< Where the first receiving thread works.
  Count chips = 0;         ///< From the sending thread to the receiving one, within a copy.
  Count shift = 0;         ///< How many copies further along `axis` the receiver is.
  CopyAxis axis;

  Count to_chip(Count chip) const;
};

/// The result is indexed by transfer.
std::vector<Ends> ends_of_transfers(const Program& program);

}  // namespace dfsim::trace
