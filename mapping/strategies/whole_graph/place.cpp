#include "mapping/strategies/whole_graph/place.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace dfsim {
namespace {

struct Band {
  std::vector<Region> regions;
  double fill = 0;
};

Band fill_band(std::span<const Count> sizes, Region band, bool downward, const PeMarks& dead) {
  Band filled;
  Count used = 0;
  for (const Count size : sizes) {
    Region region{band.x, 0, band.width, ceil_div(size, band.width)};
    for (;; ++region.height) {
      if (used + region.height > band.height) return filled;
      region.y = downward ? used : band.height - used - region.height;
      if (region.pes() - dead.within(region) >= size) break;
    }
    used += region.height;
    filled.regions.push_back(region);
    filled.fill += real(size) / real(band.pes());
  }
  return filled;
}

/// Of the widths that keep an average kernel near square, the one that wastes least.
Band best_band(std::span<const Count> sizes, Count square, Region free, bool downward, const PeMarks& dead) {
  const Count narrowest =
      std::min(std::max(ceil_div(sizes.front(), free.height), ceil_div(square, 3)), free.width);
  Band best;
  for (Count width = narrowest;
       width <= free.width && (width <= narrowest + 2 * square || best.regions.empty()); ++width) {
    Band band = fill_band(sizes, {free.x, 0, width, free.height}, downward, dead);
    if (band.regions.size() == sizes.size()) return band;
    if (band.fill > best.fill) best = std::move(band);
  }
  return best;
}

}  // namespace

PeMarks::PeMarks(const std::set<Point>& marked, Grid area) : columns_(area.x + 1) {
  if (marked.empty()) return;
  sums_.resize(columns_ * (area.y + 1));
  for (const Point point : marked) sums_[(point.y + 1) * columns_ + point.x % area.x + 1] = 1;
  for (Count at = columns_ + 1; at < std::ssize(sums_); ++at) {
    if (at % columns_ != 0) sums_[at] += sums_[at - 1] + sums_[at - columns_] - sums_[at - columns_ - 1];
  }
}

Count PeMarks::within(const Region& region) const {
  if (sums_.empty()) return 0;
  const Count top = region.y * columns_ + region.x;
  const Count bottom = top + region.height * columns_;
  return sums_[bottom + region.width] - sums_[bottom] - sums_[top + region.width] + sums_[top];
}

std::optional<std::vector<Region>> place_in_bands(const std::vector<Count>& sizes, Grid area,
                                                  const PeMarks& dead) {
  const double mean = real(std::accumulate(sizes.begin(), sizes.end(), Count{0})) / real(sizes.size());
  const auto square = static_cast<Count>(std::ceil(std::sqrt(mean)));
  std::vector<Region> regions;
  bool downward = true;
  for (Count x = 0; regions.size() < sizes.size(); x += regions.back().width, downward = !downward) {
    if (x == area.x) return std::nullopt;
    const Band band = best_band(std::span(sizes).subspan(regions.size()), square, {x, 0, area.x - x, area.y},
                                downward, dead);
    if (band.regions.empty()) return std::nullopt;
    regions.insert(regions.end(), band.regions.begin(), band.regions.end());
  }
  return regions;
}

}  // namespace dfsim
