#pragma once

#include <optional>
#include <vector>

#include "base/keys.h"
#include "base/units.h"

namespace dfsim {

/// A parameter of a system or of its software that is known only to lie in a range.
class Uncertain {
 public:
  /// Nothing if the entry has no range, or is not one number.
  static std::optional<Uncertain> of(const Entry& entry, Hertz clock);

  const Entry& entry() const { return entry_; }
  /// Whether resolved keys have it from the same place. One key in two presets is two parameters.
  bool is_in(const Keys& keys) const;
  /// A whole number of a compiler changes decisions, so results move in steps, which show no slope.
  bool is_stepwise() const {
    return whole_ && (is_within(entry_.key, "system.compiler") || is_within(entry_.key, "software"));
  }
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

/// The key below `system` that wins over one of the software, if there is such a key.
std::optional<std::string> system_key_over(std::string_view key);

/// All uncertain parameters of a resolved system and its software, but for those that the system overrides.
std::vector<Uncertain> uncertain_parameters(const Keys& keys);

}  // namespace dfsim
