#pragma once

#include <array>
#include <cstdint>

#include "base/names.h"
#include "base/units.h"

namespace dfsim {

/// Picoseconds. Whole ticks make a periodic run repeat exactly, which fast-forward needs.
using Ticks = std::int64_t;
constexpr double ticks_per_second = 1e12;
/// 50 days, which leaves room to add two times without overflow.
constexpr Ticks max_ticks = 4'320'000'000'000'000'000;

[[noreturn]] void reject_too_long();

/// Rounds up, so that no time falls below its bound.
Ticks to_ticks(Seconds time);
/// The first start of a clock cycle that is not before `time`.
Ticks on_next_cycle(Ticks time, Hertz clock);
constexpr Seconds to_seconds(Ticks ticks) {
  return Seconds(real(ticks) / ticks_per_second);
}

enum class Cause : std::uint8_t { compute, memory, noc, network, latency, host };
constexpr auto names(Cause /*tag*/) {
  return name_list("compute", "memory", "noc", "network", "latency", "host");
}
constexpr std::size_t cause_count = names(Cause{}).size();

/// A time, split by what it was spent on.
struct TimeByCause {
  std::array<Ticks, cause_count> parts{};
  /// Two shares of the latency: starting kernels, collectives and steps, and choosing tokens. The rest is
  /// hops.
  Ticks launches = 0;
  Ticks sampling = 0;

  static TimeByCause of(Cause cause, Ticks ticks) {
    TimeByCause time;
    time[cause] = ticks;
    return time;
  }
  Ticks& operator[](Cause cause) { return parts[index_of(cause)]; }
  Ticks operator[](Cause cause) const { return parts[index_of(cause)]; }
  Ticks total() const { return parts[0] + parts[1] + parts[2] + parts[3] + parts[4] + parts[5]; }
  void add(const TimeByCause& other, Count times = 1) {
    for (std::size_t cause = 0; cause < cause_count; ++cause) parts[cause] += other.parts[cause] * times;
    launches += other.launches * times;
    sampling += other.sampling * times;
  }
};

}  // namespace dfsim
