// A trace holds no dependencies, but its times are exact: what a block waited for ended at the very tick at
// which it began.
#include <algorithm>
#include <optional>

#include "tools/report/activity.h"

namespace dfsim::report {
namespace {

class Chain {
 public:
  explicit Chain(Activity& activity) : activity_(activity), blocks_(activity.blocks) {
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      if (blocks_[block].end - blocks_[block].start > 2 * activity.tolerance)
        by_end_.emplace_back(blocks_[block].end, block);
    }
    std::ranges::stable_sort(by_end_, {}, &Entry::first);
  }

  void mark() {
    if (by_end_.empty()) return;
    double time = by_end_.back().first;
    for (std::optional at = by_end_.back().second; at; at = before(blocks_[*at])) {
      at = busiest_beside(*at, time);
      blocks_[*at].critical = true;
      time = blocks_[*at].start;
    }
  }

 private:
  using Entry = std::pair<double, std::size_t>;

  const Track& track(const Block& block) const { return activity_.tracks[block.track]; }

  /// How likely it is that `next` waited for `block`, among blocks that ended at the same tick.
  int likelihood_of_wait(const Block& block, const Block& next) const {
    if (block.to == next.track || block.track == next.from) return 4;
    if (block.track == next.track) return 3;
    if (block.to == no_track && track(block).kind == Track::Kind::transfers &&
        block.to_chip == track(next).chip)
      return 2;
    return track(block).chip == track(next).chip ? 1 : 0;
  }

  std::optional<std::size_t> before(const Block& next) const {
    const auto after = std::ranges::upper_bound(by_end_, next.start + activity_.tolerance, {}, &Entry::first);
    if (after == by_end_.begin()) return std::nullopt;
    const double latest = std::prev(after)->first;
    const double gap = next.start - latest;
    if (gap > activity_.tolerance) {
      // A sender goes on when its message has left, which is a little before it arrives.
      constexpr std::ptrdiff_t most_tried = 64;
      for (auto entry = after; entry != by_end_.end() && entry - after < most_tried; ++entry) {
        const Block& block = blocks_[entry->second];
        if (block.end - next.start < gap && block.start < next.start - activity_.tolerance &&
            track(block).kind == Track::Kind::transfers && track(block).chip == track(next).chip) {
          return entry->second;
        }
      }
    }
    const auto first = std::ranges::lower_bound(by_end_, latest - activity_.tolerance / 2, {}, &Entry::first);
    return std::ranges::max_element(
               first, after, {},
               [&](const Entry& entry) { return likelihood_of_wait(blocks_[entry.second], next); })
        ->second;
  }

  /// Within a stretch that is summed up, the busiest track sets the pace.
  std::size_t busiest_beside(std::size_t block, double before) const {
    const std::int32_t stretch = blocks_[block].stretch;
    if (stretch == 0) return block;
    const auto pace = [&](const Block& sum) { return std::min(sum.busy(), sum.end - sum.start); };
    std::size_t other = block;
    while (other > 0 && blocks_[other - 1].stretch == stretch) --other;
    for (; other < blocks_.size() && blocks_[other].stretch == stretch; ++other) {
      if (blocks_[other].start < before - activity_.tolerance && pace(blocks_[other]) > pace(blocks_[block]))
        block = other;
    }
    return block;
  }

  const Activity& activity_;
  std::vector<Block>& blocks_;
  std::vector<Entry> by_end_;
};

}  // namespace

void mark_critical_path(Activity& activity) {
  Chain(activity).mark();
}

}  // namespace dfsim::report
