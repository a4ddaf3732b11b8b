#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/result_json.h"

namespace dfsim {

/// A metric of a result, and which way is better.
struct Goal {
  std::string key;
  bool maximise = false;

  /// The lower, the better.
  double score(double number) const { return maximise ? -number : number; }
  std::string_view direction() const { return maximise ? "max" : "min"; }
};

/// The worst value of a metric that is still acceptable.
struct Limit {
  Goal goal;
  double worst = 0;

  bool allows(double number) const { return goal.score(number) <= goal.score(worst); }
};

/// `direction` is `min`, `max`, or empty for the usual one: rates up, all else down. Errors name `entry`.
Goal read_goal(const Entry& entry, std::string_view key, std::string_view direction = "");

struct Pareto {
  std::vector<Goal> goals;
  std::vector<std::string> within;  ///< Only rows that are equal in these columns compete.
};

/// Reads `pareto`: a list of result keys, or a map of each to `min` or `max`, and of `within` to columns.
Pareto read_pareto(const Keys& keys);

/// Reads `search.limits`.
std::vector<Limit> read_limits(const Keys& keys);

/// The number under a dotted key, in a nested result or a flat row.
std::optional<double> metric_of(const Json& result, const std::string& key);

/// Which rows no other beats or equals in every score while beating it in one. `scores` holds `width` numbers
/// a row; a row with a NaN is not on the front.
std::vector<bool> pareto_front(const std::vector<double>& scores, std::size_t width);

}  // namespace dfsim
