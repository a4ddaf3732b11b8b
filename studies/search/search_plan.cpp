#include "studies/search/search_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace dfsim {

const Schema& search_schema() {
  using namespace types;
  static const Schema schema{
      "search",
      {{"objective", text(), "",
        "The result key to make best; by default tokens_per_s, or without tokens time_s"},
       {"goal", choice({"min", "max"}), "", "Which way is better; by default rates go up and all else down"},
       {"limits.*", text(), "", "The worst value of a result key that will do, or its `min` and `max`"},
       {"over.*", text(), "", "Values to try of any other scenario key, as a list or a range"},
       {"runners_up", count(1000).or_zero(), "4", "How many mappings to show after the best"},
       {"budget", count(1e9), "20000", "The most candidates to try, beyond those that are pruned"},
       {"prune", flag(), "true", "With false, every candidate is tried, as a check"}}};
  return schema;
}

std::optional<Count> SearchPlan::most_chips() const {
  for (const Limit& limit : limits) {
    if (limit.goal.key == "chips" && !limit.goal.maximise)
      return static_cast<Count>(std::clamp(limit.worst, 0.0, 1e9));
  }
  return std::nullopt;
}

SearchPlan read_search(const Keys& keys) {
  Keys own = keys.section("search");
  for (const char* section : {"search.limits", "search.over"}) own.erase(section);
  Reader in(own, search_schema());
  SearchPlan plan{.limits = read_limits(keys),
                  .over = read_axes(keys, "search.over"),
                  .runners_up = in.count("runners_up"),
                  .budget = in.count("budget"),
                  .prunes = in.flag("prune")};
  if (in.has("goal")) in.choice<int>("goal");
  if (in.has("objective") || in.has("goal"))
    plan.objective =
        read_goal(in.entry("objective"), in.text("objective"), in.has("goal") ? in.text("goal") : "");
  double variants = 1;
  for (const Axis& axis : plan.over) {
    variants *= real(axis.values().size());
    if (variants > limits::search_variants)
      axis.entry().reject(
          fmt::format("search.over is past the limit of {} combinations; sweep some of its keys",
                      with_commas(limits::search_variants)));
  }
  return plan;
}

}  // namespace dfsim
