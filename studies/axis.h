#pragma once

#include <string>
#include <vector>

#include "base/schema.h"

namespace dfsim {

/// A scenario key, and the values that a study gives it: a list, or a range.
class Axis {
 public:
  /// `parts` are the list, or else the `from`, `to` and so on of a range. Only a `sampled` range may leave
  /// open how it is divided.
  Axis(std::string key, const Keys& parts, bool sampled);

  const std::string& key() const { return key_; }
  const Entry& entry() const { return entry_; }
  /// As they would be typed. There are none in a range that is not divided.
  const std::vector<std::string>& values() const { return values_; }
  /// The value that lies at `share`, from 0 up to 1, of the list or the range.
  std::string sample(double share) const;
  /// Sets the key to one of the values.
  void apply(const std::string& value, Keys& keys) const;

 private:
  void read_range(const Keys& parts, bool sampled);
  double number_of(const Entry& part, Dimension dimension) const;
  double at(double share) const;
  std::string text_of(double value, int digits) const;

  std::string key_;
  Entry entry_;
  Type type_;
  std::vector<std::string> values_;
  double from_ = 0;  ///< In `unit_`, as `to_` is.
  double to_ = 0;
  std::string unit_;
  bool logarithmic_ = false;
};

/// The axes that the keys below `section` describe, in order.
std::vector<Axis> read_axes(const Keys& keys, const std::string& section, bool sampled = false);

/// The entry's key without `section` and the dot after it.
std::string_view name_below(const Entry& entry, std::string_view section);

/// The type of a scenario key; text for one that no schema has.
Type type_of_key(std::string_view key);

/// Throws an InputError for a key that no scenario can have, whatever the values are.
void check_key_names(const Keys& keys);

}  // namespace dfsim
