#include "studies/goals.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "base/errors.h"
#include "base/text.h"
#include "studies/axis.h"

namespace dfsim {
namespace {

constexpr auto better_high = name_list(
    "tokens_per_s", "samples_per_s", "tokens_per_s_per_user", "flops_per_s", "share_of_peak",
    "delivered_flops_per_s", "allocation_ratio", "load_balance", "arithmetic_intensity", "parameters");
constexpr auto better_low = name_list("time_s", "ttft_s", "mean_latency_s", "bound_time_s", "energy_j",
                                      "energy_per_token_j", "power_w", "cost_usd", "area_m2", "chips",
                                      "off_chip_bytes", "transfers", "sections", "expected_error");
/// Their members have names that depend on the scenario.
constexpr auto groups =
    name_list("time_by_cause", "peak_memory_bytes", "workload", "mapping", "model", "system", "software");

using Word = std::pair<std::string_view, std::string_view>;
constexpr std::array<Word, 6> everyday_words{{{"throughput", "tokens_per_s, samples_per_s or flops_per_s"},
                                              {"latency", "time_s, ttft_s or tokens_per_s_per_user"},
                                              {"energy", "energy_j or energy_per_token_j"},
                                              {"power", "power_w"},
                                              {"cost", "cost_usd"},
                                              {"area", "area_m2"}}};

Dimension dimension_of(std::string_view key) {
  const std::string_view group = split(key, '.').front();
  if (group.ends_with("_bytes")) return Dimension::bytes;
  if (key.ends_with("flops_per_s")) return Dimension::flop_rate;
  if ((key.ends_with("_s") && !key.ends_with("_per_s")) || group == "time_by_cause") return Dimension::time;
  if (key.ends_with("_j")) return Dimension::energy;
  return key.ends_with("_w") ? Dimension::power : Dimension::none;
}

}  // namespace

Goal read_goal(const Entry& entry, std::string_view key, std::string_view direction) {
  Goal goal{lower_case(key)};
  const bool in_group =
      key.find('.') != std::string_view::npos && std::ranges::count(groups, split(goal.key, '.').front()) > 0;
  goal.maximise = std::ranges::count(better_high, goal.key) > 0;
  if (!goal.maximise && !in_group && std::ranges::count(better_low, goal.key) == 0) {
    std::vector<std::string_view> valid(better_high.begin(), better_high.end());
    valid.insert(valid.end(), better_low.begin(), better_low.end());
    const auto* word = std::ranges::find(everyday_words, goal.key, &Word::first);
    entry.reject(fmt::format("'{}' is not a metric of a result. {}", key,
                             word == everyday_words.end() ? choices_for(key, valid)
                                                          : fmt::format("Did you mean {}?", word->second)));
  }
  if (direction.empty()) return goal;
  goal.maximise = same_name(direction, "max");
  if (!goal.maximise && !same_name(direction, "min")) entry.reject("expected min or max");
  return goal;
}

Pareto read_pareto(const Keys& keys) {
  Pareto pareto;
  if (const Entry* list = keys.find("pareto")) {
    for (const std::string& key : list->values()) pareto.goals.push_back(read_goal(*list, key));
    return pareto;
  }
  for (const Entry& entry : keys.section("pareto")) {
    if (entry.unset) continue;
    if (entry.key == "pareto.within") {
      for (const std::string& column : entry.values()) pareto.within.push_back(lower_case(column));
    } else {
      pareto.goals.push_back(read_goal(entry, name_below(entry, "pareto"), entry.text));
    }
  }
  if (pareto.goals.empty() && !pareto.within.empty())
    keys.find("pareto.within")->reject("it needs goals beside it, such as `cost_usd: min`");
  return pareto;
}

std::vector<Limit> read_limits(const Keys& keys) {
  std::vector<Limit> limits;
  for (const Entry& entry : keys.section("search.limits")) {
    if (entry.unset) continue;
    std::string_view key = name_below(entry, "search.limits");
    if (key.empty())
      entry.reject("expected a map of metrics, such as {tokens_per_s_per_user: 50, ttft_s: {max: 2 s}}");
    const bool least = key.ends_with(".min");
    const bool directed = least || key.ends_with(".max");
    if (directed) key.remove_suffix(4);
    Limit limit{read_goal(entry, key)};
    if (directed) limit.goal.maximise = least;
    try {
      limit.worst =
          parse_quantity(entry.text, unit_of(entry.text).empty() ? Dimension::none : dimension_of(key));
    } catch (const InputError& error) {
      entry.reject(error.what());
    }
    limits.push_back(std::move(limit));
  }
  return limits;
}

std::optional<double> metric_of(const Json& result, const std::string& key) {
  if (!result.is_structured()) return std::nullopt;
  // A list's members go by their numbers.
  for (const auto& member : result.items()) {
    const std::string& name = member.key();
    if (member.value().is_number() && same_name(name, key)) return member.value().get<double>();
    if (key.size() <= name.size() || key[name.size()] != '.' ||
        !same_name(name, std::string_view(key).substr(0, name.size())))
      continue;
    if (const std::optional<double> found = metric_of(member.value(), key.substr(name.size() + 1)))
      return found;
  }
  return std::nullopt;
}

std::vector<bool> pareto_front(const std::vector<double>& scores, std::size_t width) {
  const auto row = [&](std::size_t index) { return std::span(scores).subspan(index * width, width); };
  std::vector<bool> on_front(scores.size() / width);
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < on_front.size(); ++index) {
    if (std::ranges::none_of(row(index), [](double score) { return std::isnan(score); }))
      order.push_back(index);
  }
  // In this order a row can only be beaten by an earlier one, and with two scores only by the last of the
  // front.
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return std::ranges::lexicographical_compare(row(a), row(b));
  });
  std::vector<std::size_t> front;
  for (const std::size_t index : order) {
    const bool is_twin = !front.empty() && std::ranges::equal(row(front.back()), row(index));
    const auto rivals =
        std::span(front).last(width > 2 ? front.size() : std::min<std::size_t>(front.size(), 1));
    on_front[index] = is_twin || std::none_of(rivals.rbegin(), rivals.rend(), [&](std::size_t rival) {
                        return std::ranges::equal(row(rival), row(index), std::less_equal());
                      });
    if (on_front[index] && !is_twin) front.push_back(index);
  }
  return on_front;
}

}  // namespace dfsim
