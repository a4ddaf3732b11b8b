#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "studies/bench/bench.h"

namespace dfsim {
namespace {

/// The rows of one series that ran, and the first after them that did not fit.
struct Series {
  std::vector<Json> rows;
  std::optional<Json> refused;

  const Json& best(const char* key) const {
    return *std::ranges::max_element(rows, {}, [&](const Json& row) { return row[key].get<double>(); });
  }
  /// The first row that comes within a tenth of the best.
  const Json& knee(const char* key) const {
    const double enough = 0.9 * best(key)[key].get<double>();
    return *std::ranges::find_if(rows, [&](const Json& row) { return row[key] >= enough; });
  }
};

Series series_of(const Bench& bench, std::string_view name) {
  Series series;
  for (const Json& row : bench.rows) {
    if (row["series"] != name) continue;
    if (row["status"] == "ok") series.rows.push_back(row);
    if (row["status"] == "does_not_fit" && !series.refused && !series.rows.empty()) series.refused = row;
  }
  return series;
}

std::string percent(const Json& share) {
  return fmt::format("{:.{}f}%", 100 * share.get<double>(), share < 0.095 ? 1 : 0);
}

std::string label(const Json& row) {
  return row["label"];
}

std::string layers(const Json& row) {
  return counted(row["x"], "layer");
}

/// The depths whose rate comes within a tenth of the best, if some do not.
void advise_on_depth(std::vector<std::string>& advice, const Series& deep) {
  const double best = deep.best("flops_per_s")["flops_per_s"];
  const Json& least = deep.knee("flops_per_s");
  const Json& most = *std::find_if(deep.rows.rbegin(), deep.rows.rend(),
                                   [&](const Json& row) { return row["flops_per_s"] >= 0.9 * best; });
  const auto share_at = [&](const Json& row) {
    return fmt::format("{} of its best at {}", percent(row["flops_per_s"].get<double>() / best), layers(row));
  };
  if (&least != &deep.rows.front())
    advice.push_back(
        fmt::format("Use at least {}: the rate is {}.", layers(least), share_at(deep.rows.front())));
  if (&most != &deep.rows.back())
    advice.push_back(
        fmt::format("The rate falls beyond {}, to {}.", layers(most), share_at(deep.rows.back())));
}

void advise_on_size(std::vector<std::string>& advice, const Bench& bench) {
  const Series deep = series_of(bench, "layers");
  const Series wide = series_of(bench, "hidden");
  if (deep.rows.empty() || wide.rows.empty()) return;
  advice.push_back(fmt::format(
      "On {}, there is room for {} {} at width {} ({} parameters), and for a width of {} {} at {}.",
      counted(bench.about["chips"], "chip"), deep.refused ? "up to" : "at least", layers(deep.rows.back()),
      bench.about["hidden"].dump(), with_prefix(deep.rows.back()["parameters"], ""),
      wide.refused ? "up to" : "at least", with_commas(wide.rows.back()["x"].get<Count>()),
      counted(bench.about["layers"], "layer")));
  const Json& filled = deep.knee("allocation_ratio");
  if (filled["x"] > deep.rows.front()["x"]) {
    advice.push_back(fmt::format("Allocation is {} at {}, and levels off from {}, where it is {}.",
                                 percent(deep.rows.front()["allocation_ratio"]), layers(deep.rows.front()),
                                 layers(filled), percent(filled["allocation_ratio"])));
  } else if (deep.best("allocation_ratio")["allocation_ratio"] < 0.7) {
    advice.push_back(
        fmt::format("Allocation never passes {} with more layers, and reaches {} with more width.",
                    percent(deep.best("allocation_ratio")["allocation_ratio"]),
                    percent(wide.best("allocation_ratio")["allocation_ratio"])));
  }
  advise_on_depth(advice, deep);
  const Json& uneven = *std::ranges::min_element(
      deep.rows, {}, [](const Json& row) { return row["load_balance"].get<double>(); });
  if (uneven["load_balance"] < 0.9) {
    advice.push_back(fmt::format("Load balance falls to {:.2f} at {}: units wait for the slowest task.",
                                 uneven["load_balance"].get<double>(), layers(uneven)));
  }
  const bool by_width = wide.best("flops_per_s")["flops_per_s"] > deep.best("flops_per_s")["flops_per_s"];
  const Json& fastest = (by_width ? wide : deep).best("flops_per_s");
  advice.push_back(
      fmt::format("The highest rate is {}, {} of peak, at {}. The roofline calls it {}-bound; in the run, "
                  "{} takes most time.",
                  with_prefix(fastest["flops_per_s"], "FLOP/s"), percent(fastest["share_of_peak"]),
                  by_width ? "width " + label(fastest) : layers(fastest),
                  fastest.value("roofline", "compute"), fastest["bottleneck"].get<std::string>()));
}

void advise_on_scaling(std::vector<std::string>& advice, const Bench& bench) {
  std::vector<std::pair<double, const char*>> doublings;
  for (const char* name : {"dp", "pp", "tp"}) {
    const Series series = series_of(bench, name);
    if (series.rows.size() < 2) continue;
    const auto efficiency = [&](const Json& row) {
      return row["speedup"].get<double>() * series.rows.front()["x"].get<double>() / row["x"].get<double>();
    };
    doublings.emplace_back(2 * efficiency(series.rows[1]), name);
    const auto poor =
        std::ranges::find_if(series.rows, [&](const Json& row) { return efficiency(row) < 0.8; });
    const Json& last = poor == series.rows.end() ? series.rows.back() : *poor;
    std::string verdict = fmt::format("{} scales well", name);
    if (poor == series.rows.begin() + 1) {
      verdict = fmt::format("{} scales poorly", name);
    } else if (poor != series.rows.end()) {
      verdict += " up to " + label(*std::prev(poor));
    }
    advice.push_back(fmt::format("{}: at {} it gives {:.2f} times the rate of {}, which is {} of linear.",
                                 verdict, label(last), last["speedup"].get<double>(),
                                 label(series.rows.front()), percent(efficiency(last))));
  }
  if (doublings.size() > 1) {
    const auto& [gain, name] =
        *std::ranges::max_element(doublings, {}, [](const auto& each) { return each.first; });
    advice.push_back(fmt::format("Give twice the chips to {} first, for {:.2f} times the rate.", name, gain));
  }
  if (const Series copies = series_of(bench, "replicas"); copies.rows.size() > 1) {
    const Json& best = copies.best("speedup");
    advice.push_back(best["speedup"] < 1.02
                         ? "Replicas on one chip gain nothing for this model."
                         : fmt::format("Use {} replicas on a chip, for {:.2f} times the rate.", label(best),
                                       best["speedup"].get<double>()));
  }
}

void advise_on_deployment(std::vector<std::string>& advice, const Bench& bench) {
  if (const Series batch = series_of(bench, "batch"); batch.rows.size() > 1) {
    const Json& knee = batch.knee("speedup");
    if (&knee == &batch.rows.back()) {
      advice.push_back(
          fmt::format("Use the largest batch that you can: the rate still grows at {}, where it is {:.1f} "
                      "times that of {}.",
                      label(knee), knee["speedup"].get<double>(), label(batch.rows.front())));
    } else if (&knee == &batch.rows.front()) {
      advice.push_back(fmt::format("The batch hardly matters: {} already gives nine tenths of the best rate.",
                                   label(knee)));
    } else {
      advice.push_back(fmt::format(
          "Use a batch of at least {}: it gives {:.1f} times the rate of {}, and nine tenths of the best.",
          label(knee), knee["speedup"].get<double>(), label(batch.rows.front())));
    }
  }
  if (const Series formats = series_of(bench, "precision"); formats.rows.size() > 1) {
    const Json& best = formats.best("speedup");
    advice.push_back(
        best["speedup"] < 1.02
            ? fmt::format("No format is faster than {}.", label(formats.rows.front()))
            : fmt::format("{} gives {:.2f} times the rate of {}, if the model's accuracy allows it.",
                          label(best), best["speedup"].get<double>(), label(formats.rows.front())));
  }
}

}  // namespace

std::vector<std::string> advice_of(const Bench& bench) {
  std::vector<std::string> advice;
  advise_on_size(advice, bench);
  advise_on_scaling(advice, bench);
  advise_on_deployment(advice, bench);
  return advice;
}

}  // namespace dfsim
