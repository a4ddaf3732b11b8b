#include "tools/report/timeline_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace dfsim::report {
namespace {

/// By kind of track.
constexpr std::array<std::size_t, 3> most_rows{160, 8, 12};

/// Tracks that share a row.
struct Bundle {
  std::string name;
  std::vector<std::int32_t> tracks;
  std::size_t width = 1;
};

/// A chip's many routes between kernels count as one track: its NoC.
std::vector<Bundle> bundles_of(const Activity& activity, Track::Kind kind) {
  std::map<std::int32_t, std::vector<std::int32_t>> by_chip;
  for (std::int32_t track = 0; track < std::ssize(activity.tracks); ++track) {
    if (activity.tracks[track].kind == kind) by_chip[activity.tracks[track].chip].push_back(track);
  }
  std::vector<Bundle> bundles;
  for (auto& [chip, tracks] : by_chip) {
    constexpr std::ptrdiff_t few_routes = 4;
    const auto routes = std::stable_partition(tracks.begin(), tracks.end(), [&](std::int32_t track) {
      return kind != Track::Kind::transfers || activity.tracks[track].cause != Cause::noc;
    });
    const auto end = tracks.end() - routes > few_routes ? routes : tracks.end();
    for (auto track = tracks.begin(); track != end; ++track)
      bundles.push_back({activity.tracks[*track].name, {*track}});
    if (end != tracks.end()) bundles.push_back({"noc", {end, tracks.end()}});
  }
  return bundles;
}

/// Bundles of one name on different chips become one.
std::vector<Bundle> across_chips(const std::vector<Bundle>& bundles) {
  std::map<std::string, Bundle> by_name;
  for (const Bundle& bundle : bundles) {
    Bundle& all = by_name.try_emplace(bundle.name, Bundle{bundle.name, {}, 0}).first->second;
    all.tracks.insert(all.tracks.end(), bundle.tracks.begin(), bundle.tracks.end());
    all.width += bundle.width;
  }
  std::vector<Bundle> joined;
  joined.reserve(by_name.size());
  for (auto& [name, bundle] : by_name) joined.push_back(std::move(bundle));
  return joined;
}

std::string label_of(std::span<const Bundle> bundles, const Activity& activity, bool names_chips) {
  const Track& first = activity.tracks[bundles.front().tracks.front()];
  const Track& last = activity.tracks[bundles.back().tracks.back()];
  std::string label = bundles.front().name.empty() ? "no link" : bundles.front().name;
  if (std::ranges::count(bundles, bundles.front().name, &Bundle::name) < std::ssize(bundles))
    label += fmt::format(" +{}", bundles.size() - 1);
  if (!names_chips) return label;
  return first.chip == last.chip ? fmt::format("chip {}: {}", first.chip, label)
                                 : fmt::format("chips {}–{}: {}", first.chip, last.chip, label);
}

/// Calls `visit(block, joins)` for each block of a row. Short ones join the one before within a bucket of
/// time.
template <class Visit>
void in_buckets(const std::vector<Block>& blocks, double bucket, const Visit& visit) {
  double open = -1;
  for (const Block& block : blocks) {
    const bool is_short = block.end - block.start < bucket;
    const double own = is_short ? std::floor(block.start / bucket) : open;
    visit(block, is_short, is_short && own == open);
    open = own;
  }
}

void condense(std::vector<TimelineRow>& rows, double end, std::size_t most_blocks) {
  const auto fits = [&](double bucket) {
    std::size_t count = 0;
    for (const TimelineRow& row : rows)
      in_buckets(row.blocks, bucket, [&](const Block&, bool, bool joins) { count += joins ? 0 : 1; });
    return count <= most_blocks;
  };
  if (fits(0)) return;
  double bucket = end / real(most_blocks);
  while (bucket < end && !fits(bucket)) bucket *= 1.5;
  for (TimelineRow& row : rows) {
    std::vector<Block> kept;
    std::size_t open = 0;
    in_buckets(row.blocks, bucket, [&](const Block& block, bool is_short, bool joins) {
      if (joins) return kept[open].absorb(block);
      if (is_short) open = kept.size();
      kept.push_back(block);
    });
    row.blocks = std::move(kept);
  }
}

}  // namespace

std::vector<TimelineRow> timeline_rows(Activity activity, std::size_t most_blocks) {
  const bool names_chips =
      std::ranges::any_of(activity.tracks, [](const Track& track) { return track.chip != 0; });
  std::vector<TimelineRow> rows{{"critical path", "critical"}};
  std::vector<std::size_t> row_of(activity.tracks.size());
  for (const Track::Kind kind : {Track::Kind::units, Track::Kind::overheads, Track::Kind::transfers}) {
    std::vector<Bundle> bundles = bundles_of(activity, kind);
    const std::size_t most = most_rows.at(index_of(kind));
    if (kind != Track::Kind::units && bundles.size() > most) bundles = across_chips(bundles);
    const std::size_t each = (bundles.size() + most - 1) / most;
    for (std::size_t first = 0; first < bundles.size(); first += each) {
      const std::span together(&bundles[first], std::min(each, bundles.size() - first));
      std::size_t width = 0;
      for (const Bundle& bundle : together) {
        width += bundle.width;
        for (const std::int32_t track : bundle.tracks) row_of[track] = rows.size();
      }
      rows.push_back({label_of(together, activity, names_chips), name_of(kind), width});
    }
  }
  for (const Block& block : activity.blocks) {
    rows[row_of[block.track]].blocks.push_back(block);
    if (block.critical) rows.front().blocks.push_back(block);
  }
  activity.blocks = {};
  for (TimelineRow& row : rows) {
    if (!std::ranges::is_sorted(row.blocks, {}, &Block::start))
      std::ranges::stable_sort(row.blocks, {}, &Block::start);
  }
  condense(rows, activity.end, most_blocks);
  return rows;
}

}  // namespace dfsim::report
