#pragma once

#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "sim/trace/reader.h"

namespace dfsim::report {

/// One resource of one chip.
struct Track {
  enum class Kind : std::uint8_t { units, overheads, transfers };
  Kind kind;
  std::int32_t chip;
  std::string name;
  Cause cause = Cause::compute;  ///< What its transfers count as.
  double copies = 1;
};
constexpr auto names(Track::Kind /*tag*/) {
  return name_list("units", "overheads", "transfers");
}

constexpr std::int32_t no_track = -1;

/// A task or a transfer, or the sum of several on one track.
struct Block {
  double start = 0;
  double end = 0;
  double count = 1;
  double amount = 0;  ///< FLOPs of tasks; bytes of transfers.
  /// The seconds of each cause, if it is a sum.
  std::array<float, cause_count> summed{};
  std::int32_t track = 0;
  trace::Name name = trace::Name::empty;
  std::int32_t from = no_track;
  std::int32_t to = no_track;
  std::int32_t to_chip = 0;
  /// Blocks that sum up the same stretch on different tracks share a number above 0, and lie side by side.
  std::int32_t stretch = 0;
  Cause cause = Cause::compute;
  bool critical = false;

  bool is_sum() const { return count != 1; }
  double busy() const { return is_sum() ? std::accumulate(summed.begin(), summed.end(), 0.0) : end - start; }
  /// Takes in `times` repeats of another block, `period` apart.
  void absorb(const Block& other, double times = 1, double period = 0);
};

/// A run with its memoised calls and fast-forwarded periods laid out in time.
struct Activity {
  std::vector<Track> tracks;
  std::vector<Block> blocks;
  double end = 0;
  /// Two times that differ by less are the same tick.
  double tolerance = 0;
};

/// Lays out every call, jump and repeated step. Where that would give over `most` blocks, the shortest of
/// them become sums instead; the trace's own rows always stay.
Activity unfold(const trace::Reader& trace, double most);

/// Marks the chain of blocks that ended the run, each of which begins when the one before it ends.
void mark_critical_path(Activity& activity);

}  // namespace dfsim::report
