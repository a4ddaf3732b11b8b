#include "mapping/passes/place.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace dfsim {
namespace {

struct Band {
  Count width = 0;
  std::size_t kernels = 0;
  double fill = 0;
};

Band fill_band(std::span<const Count> sizes, Count width, Count height) {
  Band band{width};
  Count rows = 0;
  for (; band.kernels < sizes.size(); ++band.kernels) {
    rows += ceil_div(sizes[band.kernels], width);
    if (rows > height) break;
    band.fill += real(sizes[band.kernels]) / real(width * height);
  }
  return band;
}

/// Of the widths that keep an average kernel near square, the one that wastes least.
Band best_band(std::span<const Count> sizes, Count square, Count columns, Count height) {
  const Count narrowest = std::max(ceil_div(sizes.front(), height), ceil_div(square, 3));
  Band best;
  for (Count width = std::min(narrowest, columns); width <= std::min(columns, narrowest + 2 * square);
       ++width) {
    const Band band = fill_band(sizes, width, height);
    if (band.kernels == sizes.size()) return band;
    if (band.fill > best.fill) best = band;
  }
  return best;
}

}  // namespace

std::optional<std::vector<Region>> place_in_bands(const std::vector<Count>& sizes, Grid area) {
  const double mean = real(std::accumulate(sizes.begin(), sizes.end(), Count{0})) / real(sizes.size());
  const auto square = static_cast<Count>(std::ceil(std::sqrt(mean)));
  std::vector<Region> regions;
  bool downward = true;
  Count x = 0;
  while (regions.size() < sizes.size()) {
    const std::span<const Count> rest = std::span(sizes).subspan(regions.size());
    const Band band = x < area.x ? best_band(rest, square, area.x - x, area.y) : Band{};
    if (band.kernels == 0) return std::nullopt;
    Count row = 0;
    for (const Count size : rest.first(band.kernels)) {
      const Count height = ceil_div(size, band.width);
      regions.push_back({x, downward ? row : area.y - row - height, band.width, height});
      row += height;
    }
    x += band.width;
    downward = !downward;
  }
  return regions;
}

}  // namespace dfsim
