#pragma once

#include <compare>
#include <concepts>
#include <cstdint>

namespace dfsim {

using Count = std::int64_t;
/// A training step of a trillion parameters takes more than 2^64 FLOPs.
using Wide = __int128_t;

/// A number with a unit. Different units mix only through the operators below.
template <class Unit, class Rep>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(Rep value) : value_(value) {}

  constexpr Rep value() const { return value_; }
  constexpr double real() const { return static_cast<double>(value_); }
  constexpr explicit operator bool() const { return value_ != 0; }

  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return Quantity(a.value_ + b.value_); }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return Quantity(a.value_ - b.value_); }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.real() / b.real(); }
  friend constexpr auto operator<=>(Quantity, Quantity) = default;

  /// An exact quantity takes whole factors only, so that nothing is rounded unseen.
  template <class Factor>
    requires(std::floating_point<Rep> || !std::floating_point<Factor>)
  constexpr Quantity operator*(Factor factor) const {
    return Quantity(value_ * static_cast<Rep>(factor));
  }

 private:
  Rep value_{};
};

using Bytes = Quantity<struct ByteUnit, Wide>;
using Flops = Quantity<struct FlopUnit, Wide>;
using Seconds = Quantity<struct SecondUnit, double>;
using Bandwidth = Quantity<struct BandwidthUnit, double>;
using FlopRate = Quantity<struct FlopRateUnit, double>;
using Hertz = Quantity<struct HertzUnit, double>;
using Watts = Quantity<struct WattUnit, double>;
using Joules = Quantity<struct JouleUnit, double>;

constexpr Seconds operator/(Bytes bytes, Bandwidth rate) {
  return Seconds(bytes.real() / rate.real());
}
constexpr Seconds operator/(Flops flops, FlopRate rate) {
  return Seconds(flops.real() / rate.real());
}

template <class T>
constexpr double real(T number) {
  return static_cast<double>(number);
}

template <class T>
constexpr T ceil_div(T amount, Count parts) {
  return static_cast<T>((amount + parts - 1) / parts);
}
constexpr Bytes ceil_div(Bytes amount, Count parts) {
  return Bytes(ceil_div(amount.value(), parts));
}

/// Piece `index` of `amount` cut into `parts`. The pieces sum to `amount`, and the first is the fullest.
template <class T>
constexpr T even_piece(T amount, Count parts, Count index) {
  return static_cast<T>(amount / parts + (index < amount % parts ? 1 : 0));
}

/// A two-dimensional extent, such as a grid of PEs.
struct Grid {
  Count x = 1;
  Count y = 1;
  constexpr Count size() const { return x * y; }
  friend constexpr bool operator==(Grid, Grid) = default;
};

}  // namespace dfsim
