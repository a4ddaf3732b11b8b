#pragma once

#include <optional>
#include <vector>

#include "base/keys.h"
#include "base/units.h"

namespace dfsim {

/// A parameter of a system that is known only to lie in a range.
class Uncertain {
 public:
  /// Nothing if the entry has no range, or is not one number.
  static std::optional<Uncertain> of(const Entry& entry, Hertz clock);

  const Entry& entry() const { return entry_; }
  /// A compiler's parameter changes decisions, so results move in steps, which show no slope.
  bool is_stepwise() const { return is_within(entry_.key, "system.compiler") && whole_; }
  /// Where its present value lies in the range, from 0 to 1. Ratios count alike, unless the range starts at
  /// 0.
  double position() const;
  /// The entry with the value at that position, in its own unit and to four digits.
  Entry at(double position) const;

 private:
  Entry entry_;
  double value_ = 0;
  double low_ = 0;
  double high_ = 0;
  double unit_ = 1;
  bool whole_ = false;
};

/// All uncertain parameters of a resolved system.
std::vector<Uncertain> uncertain_parameters(const Keys& keys);

}  // namespace dfsim
