#pragma once

#include <algorithm>

#include "mapping/mapping.h"

namespace dfsim {

/// The order of 1F1B on one chip: it runs ahead by a fixed number of forward passes, and then alternates
/// (Narayanan et al., 2021). The schedule follows it, and the memory account finds its peak.
class OneFOneBOrder {
 public:
  OneFOneBOrder(const Mapping& mapping, Count slot)
      : chips_(mapping.settings.pp),
        turns_(mapping.settings.virtual_stages),
        micro_batches_(mapping.micro_batches()),
        slot_(slot) {}

  Count passes() const { return micro_batches_ * turns_; }
  /// The passes after which the stages come round again.
  Count period() const { return turns_ > 1 ? chips_ * turns_ : 1; }
  Count warm_up() const {
    const Count later = chips_ - 1 - slot_;
    return std::min(passes(), turns_ > 1 ? 2 * later + (turns_ - 1) * chips_ : later);
  }
  Count forward_stage(Count pass) const { return pass / chips_ % turns_ * chips_ + slot_; }
  Count backward_stage(Count pass) const { return (turns_ - 1 - pass / chips_ % turns_) * chips_ + slot_; }

 private:
  Count chips_;
  Count turns_;
  Count micro_batches_;
  Count slot_;
};

}  // namespace dfsim
