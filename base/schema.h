#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/keys.h"
#include "base/quantity.h"

namespace dfsim {

/// What a key's value may be.
struct Type {
  enum class Kind : std::uint8_t { text, choice, flag, count, counts, extents, list, number };
  Kind kind = Kind::text;
  Dimension dimension = Dimension::none;
  double least = 0;
  double most = 0;
  std::vector<std::string_view> choices;

  Type or_zero() const;
};

namespace types {
Type text();
Type flag();
Type count(double most);
Type counts(double most);   ///< A list of whole numbers from 0.
Type extents(double most);  ///< "8x8" or "64x64x10".
Type list();                ///< A list of texts.
Type number(double least, double most);
Type share();  ///< Above 0, up to 1.
Type quantity(Dimension dimension);
Type choice(std::vector<std::string_view> choices);
template <class Enum>
Type choice() {
  return choice(names_of<Enum>());
}
}  // namespace types

struct KeySpec {
  std::string_view key;  ///< `*` stands for a name of the user's own.
  Type type;
  std::string_view fallback;  ///< The value of a key that is left out; empty if it has none.
  std::string_view help;
};

/// The keys of one section, such as `system`. Readers and the key reference both come from it.
struct Schema {
  std::string_view section;
  std::vector<KeySpec> keys;

  const KeySpec* find(std::string_view key) const;
  /// Throws an InputError, with the nearest key, unless the entry's is one of the schema or a section of
  /// them.
  void check_name(const Entry& entry) const;
};

/// An end of a type's range, as text.
std::string limit_text(double limit, Dimension dimension = Dimension::none);

/// Spells the section's values as dfsim would: "BF16" becomes bf16, "8 x 8" 8x8 and "1e3" 1000. Whatever
/// prints or compares them then sees no difference. What is not valid is left for its reader to refuse.
void respell(Keys& keys, const Schema& schema);

/// Typed, strict access to one section. Keys are given without the section's name.
class Reader {
 public:
  /// Rejects any key of the section that the schema does not have. `keys` must outlive the reader.
  Reader(const Keys& keys, const Schema& schema);

  /// Lets later values count in cycles.
  void set_clock(Hertz clock) { clock_ = clock; }

  bool has(std::string_view key) const { return keys_->has(full(key)); }
  std::vector<std::string> children(std::string_view key) const { return keys_->children(full(key)); }
  /// The entry, or one made from the schema's fallback. Throws if there is neither.
  Entry entry(std::string_view key);

  std::string text(std::string_view key);
  bool flag(std::string_view key);
  Count count(std::string_view key);
  Count count_or(std::string_view key, Count otherwise) { return has(key) ? count(key) : otherwise; }
  std::vector<Count> counts(std::string_view key);
  /// A single value is a list of one.
  std::vector<std::string> list(std::string_view key);
  /// Between `least` and `most` extents.
  std::vector<Count> extents(std::string_view key, std::size_t least, std::size_t most);
  Grid grid(std::string_view key);
  /// A plain number, or a quantity in SI base units.
  double number(std::string_view key);
  /// The two ends of an uncertain parameter's range; both are the value itself if it is certain.
  std::pair<double, double> range(std::string_view key);
  Bytes bytes(std::string_view key);
  template <class Unit>
  Unit get(std::string_view key) {
    return Unit(number(key));
  }
  template <class Enum>
  Enum choice(std::string_view key) {
    return static_cast<Enum>(choice_index(key));
  }
  template <class Enum>
  Enum choice_or(std::string_view key, Enum otherwise) {
    return has(key) ? choice<Enum>(key) : otherwise;
  }

  /// Rejects a key that was given but never read: `user` would ignore it.
  void reject_unread(std::string_view user) const;
  /// Checks what has not been needed yet: the numbers that were not read, and the ranges of parameters.
  void check_the_rest();

 private:
  std::string full(std::string_view key) const;
  const KeySpec& spec(std::string_view key) const;
  std::size_t choice_index(std::string_view key);
  double parse(const Entry& entry, std::string_view text, const Type& type) const;

  const Keys* keys_;
  const Schema* schema_;
  Hertz clock_;
  std::set<const Entry*> read_;
};

}  // namespace dfsim
