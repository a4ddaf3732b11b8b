#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "scenarios/read_workload.h"
#include "scenarios/result_json.h"
#include "studies/result_range.h"
#include "studies/search/search_plan.h"
#include "studies/workers.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"

namespace dfsim::cli {
namespace {

/// Parts that outgrow the line go on below it.
void print_line(std::string_view label, const std::vector<std::string>& parts, std::string_view mark = ",") {
  constexpr std::size_t width = 100;
  constexpr std::size_t indent = 12;
  if (parts.empty()) return;
  std::string line = fmt::format("{:{}}{}", label, indent, parts.front());
  for (std::size_t part = 1; part < parts.size(); ++part) {
    line += mark;
    if (line.size() + parts[part].size() >= width) {
      fmt::print("{}\n", std::exchange(line, std::string(indent, ' ') + parts[part]));
    } else {
      line += " " + parts[part];
    }
  }
  fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

void print_sentences(std::string_view label, std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  print_line(label, {words.begin(), words.end()}, "");
}

std::string percent(double share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * share, share < 0.095 ? 1 : 0);
}

/// Three digits, or all of those before the point.
std::string rounded(double number) {
  return number < 999.5 ? fmt::format("{:.3g}", number) : with_commas(static_cast<Wide>(std::round(number)));
}

std::string in_words(double count) {
  constexpr std::array<std::pair<double, const char*>, 3> sizes{
      {{1e12, "trillion"}, {1e9, "billion"}, {1e6, "million"}}};
  for (const auto& [size, word] : sizes) {
    if (count >= 0.9995 * size) return fmt::format("{} {}", rounded(count / size), word);
  }
  return rounded(count);
}

std::vector<std::string> assignments(const Keys& keys, const std::string& section, const std::string& first) {
  std::vector<std::string> parts;
  for (const Entry& entry : keys.section(section)) {
    std::string key = entry.key.substr(section.size() + 1);
    if (is_within(entry.key, draft_section)) {
      if (!key.ends_with(".name")) continue;
      key.resize(key.rfind('.'));
    }
    parts.insert(key == first ? parts.begin() : parts.end(),
                 key == first ? entry.text : key + "=" + entry.text);
  }
  return parts;
}

void print_scenario(const Result& result, const Json& json) {
  const Job& job = result.scenario.job;
  print_line("System", {fmt::format("{} x {}", with_commas(job.chips), job.system.name)});
  const Entry* about = result.scenario.keys.find("software.description");
  print_sentences("Software", job.system.software.name + (about == nullptr ? "" : ": " + about->text));
  if (json.contains("model")) {
    const Model& model = *job.workload.model();
    std::vector<std::string> parts{model.name, counted(model.layers, "layer"),
                                   in_words(json["parameters"]) + " parameters"};
    if (model.experts) parts.push_back(in_words(json["active_parameters"]) + " of them active");
    print_line("Model", parts);
  }
  print_line("Workload", assignments(result.scenario.keys, "workload", "kind"));
  print_line("Mapping", assignments(result.scenario.keys, "mapping", "strategy"));
  for (const std::string& note : result.scenario.notes) print_sentences("Note", note);
  fmt::print("\n");
}

void print_error(const Json& json) {
  const std::string evidence = json["evidence"];
  if (json.contains("expected_error")) {
    print_sentences("Accuracy",
                    fmt::format("expect an error of {}: {}", percent(json["expected_error"]), evidence));
    std::vector<std::string> outside = json["outside_validation"];
    if (!outside.empty()) outside.front().insert(0, "outside what was validated: ");
    print_line("", outside);
  } else {
    print_sentences("Accuracy", "unknown: " + evidence);
  }
  if (!json.contains("time_range_s")) return;
  const auto span = [](const Json& ends) {
    return fmt::format("{} to {}", to_text(Seconds(ends[0].get<double>())),
                       to_text(Seconds(ends[1].get<double>())));
  };
  print_line("Range", {span(json["time_range_s"]) + " with all estimates at the ends of their ranges"});
  for (const auto& [key, ends] : json["time_range_by_key"].items())
    print_line("", {fmt::format("{:22}{}", span(ends), key)});
  for (const Json& key : json["may_not_fit"]) print_line("", {"may not fit with " + key.get<std::string>()});
}

void add_range(Json& json, const Result& result) {
  const ResultRange range = range_of(result, available_cores());
  json["time_range_s"] = {range.shortest.real(), range.longest.real()};
  json["time_range_by_key"] = Json::object();
  for (const ResultRange::Swing& swing : range.swings)
    json["time_range_by_key"][swing.key] = {swing.shortest.real(), swing.longest.real()};
  json["may_not_fit"] = range.may_not_fit;
}

void print_time(const Result& result, const Json& json) {
  const Job& job = result.scenario.job;
  const double time = result.metrics.time_s;
  print_line("Time", {to_text(Seconds(time)), "limited by " + json["bottleneck"].get<std::string>()});
  print_error(json);
  std::vector<std::string> rates;
  constexpr std::array<std::pair<const char*, const char*>, 3> units{
      {{"tokens_per_s", "tokens/s"},
       {"tokens_per_s_per_user", "tokens/s a user"},
       {"samples_per_s", "samples/s"}}};
  for (const auto& [key, unit] : units) {
    if (json.contains(key)) rates.push_back(fmt::format("{} {}", rounded(json[key]), unit));
  }
  if (job.workload.generates()) rates.push_back("first token after " + to_text(result.first_token));
  if (json.contains("tokens_per_round"))
    rates.push_back(fmt::format("{:.2f} tokens a round", json["tokens_per_round"].get<double>()));
  if (result.flops)
    rates.push_back(fmt::format("{} ({} of peak)", to_text(FlopRate(json["flops_per_s"].get<double>())),
                                percent(json["share_of_peak"])));
  if (json.contains("delivered_flops_per_s"))
    rates.push_back(to_text(FlopRate(json["delivered_flops_per_s"].get<double>())) + " with redundant work");
  if (json.contains("mean_latency_s")) {
    rates.push_back(counted(json["transfers"], "message"));
    rates.push_back(to_text(Seconds(json["mean_latency_s"].get<double>())) + " each on average");
  }
  print_line("Rate", rates);
  std::vector<std::string> bounds{fmt::format("at best {} with this mapping ({})",
                                              to_text(Seconds(result.metrics.bound_s)),
                                              json["bound_by"].get<std::string>())};
  if (result.hardware_bound) bounds.push_back(to_text(result.hardware_bound) + " with any");
  print_line("Bound", bounds);
  constexpr double bar_width = 40;
  std::string_view label = "Time spent";
  for (std::size_t cause = 0; cause < cause_count; ++cause) {
    const double share = result.metrics.time_by_cause[cause] / time;
    if (share < 0.0005) continue;
    print_line(std::exchange(label, ""),
               {fmt::format("{:8}{:>5}  {}", name_of(static_cast<Cause>(cause)), percent(share),
                            std::string(std::lround(share * bar_width), '#'))});
  }
  std::vector<std::string> parts;
  for (const auto& [name, seconds] : json["latency_by_cause"].items()) {
    if (const double share = seconds.get<double>() / time; share >= 0.005)
      parts.push_back(name + " " + percent(share));
  }
  print_line("Latency", std::exchange(parts, {}));
  for (const Json& op : json.value("operators", Json::array())) {
    if (parts.size() < 3) parts.push_back(op["name"].get<std::string>() + " " + percent(op["share"]));
  }
  print_line("Operators", parts);
}

void print_use(const Result& result, const Json& json) {
  const System& system = result.scenario.job.system;
  std::vector<std::string> memory;
  for (const auto& [tier, bytes] : result.metrics.peak_bytes) {
    memory.push_back(fmt::format("{} {} of {}", system.tier_name(tier), with_prefix(bytes, "B"),
                                 to_text(system.capacity(tier))));
  }
  print_line("Memory", memory);
  if (json.contains("allocation_by_unit")) {
    std::vector<std::string> units;
    for (const auto& [unit, share] : json["allocation_by_unit"].items())
      units.push_back(fmt::format("{} of {}s", percent(share), unit));
    units.push_back(fmt::format("load balance {:.2f}", json["load_balance"].get<double>()));
    if (result.sections > 0) units.push_back(counted(result.sections, "section"));
    units.push_back(rounded(result.arithmetic_intensity) + " FLOP/B");
    print_line("Allocation", units);
  }
  std::string_view label = "Busiest";
  for (std::size_t rank = 0; rank < std::min<std::size_t>(json["links"].size(), 3); ++rank) {
    const ResourceUse& link = result.metrics.busiest_links[rank];
    std::vector<std::string> parts{fmt::format("{:>5}  {}", percent(json["links"][rank]["load"]), link.name),
                                   link.port == 0 ? fmt::format("chip {}", link.chip)
                                                  : fmt::format("chip {} port {}", link.chip, link.port),
                                   with_prefix(link.bytes, "B")};
    if (link.waited_s > 0) parts.push_back("waited for " + to_text(Seconds(link.waited_s)));
    print_line(std::exchange(label, ""), parts);
  }
  if (json.contains("energy_j"))
    print_line("Energy", {with_prefix(json["energy_j"], "J") + " at " + with_prefix(json["power_w"], "W")});
  if (json.contains("cost_usd")) {
    print_line("Cost", {fmt::format("about ${}", rounded(json["cost_usd"])),
                        fmt::format("{} mm² of silicon", rounded(json["area_m2"].get<double>() * 1e6)),
                        "from system.cost"});
  }
  std::vector<std::string> engine{counted(result.metrics.events, "event")};
  if (result.sampled_steps > 0) {
    engine.push_back(fmt::format("{} of {} decode steps; the others are interpolated", result.sampled_steps,
                                 with_commas(result.scenario.job.workload.as<Transformer>()->output_len)));
  }
  print_line("Simulated", engine);
}

/// `-o scenario.yaml` and `-o result.json` are easy slips.
void check_trace_name(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (std::ranges::count(name_list(".yaml", ".yml", ".json", ".csv"), extension) > 0) {
    throw InputError(fmt::format(
        "-o {}: a trace is HDF5. Name it .h5, so that it replaces no input. --json prints the result",
        path.string()));
  }
}

}  // namespace

Status run_command(const RunArguments& arguments) {
  RunOptions options;
  if (!arguments.trace.empty()) options.trace = arguments.trace;
  if (!arguments.graph.empty()) options.graph = arguments.graph;
  if (!arguments.mapped_graph.empty()) options.mapped_graph = arguments.mapped_graph;
  if (!arguments.mapping.empty()) options.mapping = arguments.mapping;
  options.progress = Progress::note;
  const Keys keys = load_keys(arguments.scenario);
  // A slip among these keys should show now, not when a search is first run.
  read_search(keys);
  const Result result = [&] {
    const Progress progress(Progress::Of::run, "mapping");
    Scenario scenario = read_scenario(keys);
    if (options.trace) check_trace_name(*options.trace);
    return run(std::move(scenario), options);
  }();
  Json json = to_json(result);
  if (arguments.range && !result.refusal) add_range(json, result);
  if (arguments.json) {
    fmt::print("{}", to_text(json));
    return result.refusal ? does_not_fit : done;
  }
  print_scenario(result, json);
  if (result.refusal) {
    fmt::print("Does not fit: {}\n", *result.refusal);
    return does_not_fit;
  }
  print_time(result, json);
  print_use(result, json);
  if (options.trace) print_line("Trace", {arguments.trace});
  return done;
}

}  // namespace dfsim::cli
