#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <unordered_map>

#include "tools/report/floor_plan.h"
#include "tools/report/json.h"
#include "tools/report/memory_levels.h"
#include "tools/report/timeline_rows.h"

namespace dfsim::report {
namespace {

using namespace trace;

constexpr double most_unfolded = 200'000;
constexpr double most_blocks = 70'000;
constexpr double most_shapes = 10'000;
constexpr std::size_t most_operators = 200;
constexpr std::size_t most_chips_a_memory = 6;
constexpr std::size_t buckets = 400;

std::string brief(const std::string& name) {
  constexpr std::size_t longest = 160;
  return shortened(name, longest);
}

/// Whole picoseconds take the fewest digits.
std::int64_t ticks(double seconds) {
  return std::llround(std::clamp(seconds * ticks_per_second, 0.0, real(max_ticks)));
}

Json timeline_of(const Reader& trace, double share) {
  Activity activity = unfold(trace, most_unfolded);
  mark_critical_path(activity);
  Json json{{"end_s", activity.end}, {"names", Json::array()}, {"rows", Json::array()}};
  std::unordered_map<Name, std::size_t> names;
  for (const TimelineRow& row :
       timeline_rows(std::move(activity), static_cast<std::size_t>(most_blocks * share))) {
    Json blocks = Json::array();
    for (const Block& block : row.blocks) {
      Json entry{ticks(block.start), ticks(block.end) - ticks(block.start), block.critical ? 1 : 0};
      if (block.is_sum()) {
        entry.push_back(std::llround(std::min(block.count, real(max_ticks))));
        Json& causes = entry.emplace_back(Json::array());
        for (const float seconds : block.summed) causes.push_back(ticks(seconds));
      } else {
        const auto [name, is_new] = names.try_emplace(block.name, names.size());
        if (is_new) json["names"].push_back(brief(trace[block.name]));
        entry.push_back(name->second);
        entry.push_back(index_of(block.cause));
      }
      blocks.push_back(std::move(entry));
    }
    json["rows"].push_back({{"label", brief(row.label)},
                            {"kind", row.kind},
                            {"width", row.width},
                            {"blocks", std::move(blocks)}});
  }
  return json;
}

Json memory_of(const Reader& trace, double end) {
  std::vector<MemoryLevels> memories = memory_levels(trace);
  std::ranges::stable_sort(memories, std::greater(), &MemoryLevels::peak);
  std::map<std::string, std::size_t> chips;
  Json json = Json::array();
  for (MemoryLevels& memory : memories) {
    if (++chips[memory.tier] > most_chips_a_memory) continue;
    thin_out(memory, end, buckets);
    Json levels = Json::array();
    for (const auto& [time, bytes, sloped] : memory.levels) levels.push_back({time, bytes, sloped});
    json.push_back({{"tier", memory.tier},
                    {"chip", memory.chip},
                    {"capacity_bytes", memory.capacity},
                    {"levels", levels}});
  }
  return json;
}

/// "layer12.qkv" counts as "layer.qkv".
std::string without_layer_number(std::string name) {
  constexpr std::string_view layer = "layer";
  const std::size_t end = name.find_first_not_of("0123456789", layer.size());
  if (name.starts_with(layer) && end != std::string::npos && name[end] == '.')
    name.erase(layer.size(), end - layer.size());
  return name;
}

struct Operator {
  std::string name;
  Name kind;
  double runs = 0;
  double time = 0;  ///< What the whole machine would need, with all its PEs as busy as the operator's.
  std::array<double, cause_count> by_cause{};
  double flops = 0;
  double executed_flops = 0;
  double sram_bytes = 0;
  double off_chip_bytes = 0;
};

void add_operators(Json& run, const Reader& trace) {
  const double pes = std::max(run["machine"].value("pes", 1.0), 1.0);
  const double chips = std::max(run["results"].value("chips", 1.0), 1.0);
  std::vector<Operator> operators;
  std::map<std::string, std::size_t> by_name;
  std::unordered_map<Name, std::size_t> by_id;
  double sram_bytes = 0;
  double executed_flops = 0;
  const bool knows_executed = trace.has_executed_flops();
  trace.each<TaskRow>([&](const TaskRow& row) {
    const auto [known, is_new] = by_id.try_emplace(row.name);
    if (is_new) {
      const std::string name = without_layer_number(trace[row.name]);
      known->second = by_name.try_emplace(name, operators.size()).first->second;
      if (known->second == operators.size()) operators.push_back({name, row.kind});
    }
    Operator& sum = operators[known->second];
    const double runs = row.repeats * row.copies / real(trace[row.step].rounds);
    const double time = runs * row.duration_s * (row.pes > 0 ? row.pes / pes : 1) / chips;
    sum.runs += runs;
    sum.time += time;
    sum.by_cause.at(index_of(row.cause)) += time;
    sum.flops += runs * row.flops;
    sum.sram_bytes += runs * row.bytes;
    sum.off_chip_bytes += runs * row.off_chip_bytes;
    sram_bytes += runs * row.bytes;
    const double executed = runs * (knows_executed ? row.executed_flops : row.flops);
    sum.executed_flops += executed;
    executed_flops += executed;
  });
  std::ranges::stable_sort(operators, std::greater(), &Operator::time);
  run["operator_count"] = operators.size();
  run["sram_bytes"] = sram_bytes;
  run["executed_flops"] = executed_flops;
  run["knows_executed"] = knows_executed;
  run["operators"] = Json::array();
  for (const Operator& sum : std::span(operators).first(std::min(operators.size(), most_operators))) {
    run["operators"].push_back({{"name", brief(sum.name)},
                                {"kind", trace[sum.kind]},
                                {"runs", sum.runs},
                                {"time_s", sum.time},
                                {"by_cause", sum.by_cause},
                                {"flops", sum.flops},
                                {"executed_flops", sum.executed_flops},
                                {"sram_bytes", sum.sram_bytes},
                                {"off_chip_bytes", sum.off_chip_bytes}});
  }
}

Json bytes_by_tier(const Reader& trace) {
  std::map<std::string, double> bytes;
  trace.each<ResourceRow>([&](const ResourceRow& row) {
    if (row.tier != Name::empty) bytes[trace[row.tier]] += row.bytes;
  });
  return bytes;
}

Json floor_of(const Reader& trace, double share) {
  const FloorPlan plan = floor_plan(trace, static_cast<std::size_t>(most_shapes * share));
  const double time = plan.step.time_s * plan.step.repeats;
  Json chips = Json::array();
  for (const auto& [number, chip] : plan.chips) {
    Json regions = Json::array();
    for (const PlacementRow& row : chip.regions) {
      regions.push_back({brief(trace[row.resource]), row.x, row.y, row.width, row.height, row.busy_s / time,
                         row.section_id, brief(trace[row.section]), row.memory_units});
    }
    Json links = Json::array();
    for (const LinkRow& row : chip.links) {
      links.push_back({brief(trace[row.resource]), row.from_x, row.from_y, row.to_x, row.to_y,
                       row.busy_s / time, row.bytes});
    }
    chips.push_back({{"chip", number},
                     {"busy_pes", chip.busy_pe_s / time},
                     {"coarse", chip.is_coarse},
                     {"regions", std::move(regions)},
                     {"links", std::move(links)}});
  }
  Json cables = Json::array();
  for (const auto& [ends, cable] : plan.cables) {
    if (real(cables.size()) < most_shapes * share)
      cables.push_back({trace[cable.name], ends.first, ends.second, cable.busy_s / time, cable.bytes});
  }
  return {{"step", trace[plan.step.name]},
          {"sections", plan.sections},
          {"chips", std::move(chips)},
          {"cable_count", plan.cables.size()},
          {"cables", std::move(cables)}};
}

/// Two passes, since the packets may be too many to hold.
Json packets_of(const Reader& trace, double end) {
  constexpr Ticks most_latency_buckets = 60;
  // Latencies are often whole cycles. Buckets that held now one and now two of those would show false peaks.
  Ticks longest = 0;
  Ticks quantum = 0;
  trace.each<PacketRow>([&](const PacketRow& row) {
    longest = std::max(longest, ticks(row.duration_s));
    quantum = std::gcd(quantum, ticks(row.duration_s));
  });
  quantum = std::max<Ticks>(quantum, 1);
  const Ticks width = (longest / quantum / most_latency_buckets + 1) * quantum;
  const auto bucket = [](double share, std::size_t count) {
    return static_cast<std::size_t>(std::clamp(share * real(count), 0.0, real(count - 1)));
  };
  std::vector<Count> latencies(longest / width + 1);
  std::vector<Count> sent(buckets);
  std::vector<Count> arrived(buckets);
  end = std::max(end, 1 / ticks_per_second);
  trace.each<PacketRow>([&](const PacketRow& row) {
    ++latencies[ticks(row.duration_s) / width];
    ++sent[bucket(row.start_s / end, buckets)];
    ++arrived[bucket((row.start_s + row.duration_s) / end, buckets)];
  });
  return {{"bucket_s", real(width) / ticks_per_second},
          {"end_s", end},
          {"latencies", latencies},
          {"sent", sent},
          {"arrived", arrived}};
}

}  // namespace

Json run_data(const Reader& trace, double share) {
  Json run{{"results", stored_object(trace.file(), "results")},
           {"machine", stored_object(trace.file(), "machine")},
           {"scenario", trace.text("scenario")},
           {"steps", trace.steps().size()},
           {"rounds", trace.steps().front().rounds}};
  const double time = run["results"].at("time_s");
  run["timeline"] = timeline_of(trace, share);
  run["memory"] = memory_of(trace, std::max(time, run["timeline"]["end_s"].get<double>()));
  add_operators(run, trace);
  run["bytes_by_tier"] = bytes_by_tier(trace);
  run["floor"] = floor_of(trace, share);
  if (trace.count<PacketRow>() > 0) run["packets"] = packets_of(trace, time);
  return run;
}

}  // namespace dfsim::report
