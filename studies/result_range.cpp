#include "studies/result_range.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "studies/uncertain.h"
#include "studies/workers.h"

namespace dfsim {
namespace {

/// Zero if the scenario then does not fit, or the parameters contradict each other.
double time_with(Keys keys, const Keys& changes) {
  keys.merge(changes);
  // The keys hold all of the software, so no default may add to it.
  keys.set("software.base", "bare");
  try {
    const Result result = run(read_scenario(keys), {.advise = false});
    return result.refusal ? 0 : result.metrics.time_s;
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace

ResultRange range_of(const Result& result, int workers) {
  const Keys& keys = result.scenario.keys;
  std::vector<Uncertain> parameters = uncertain_parameters(keys);
  std::erase_if(parameters,
                [](const Uncertain& parameter) { return parameter.entry().evidence != Evidence::estimate; });
  const std::vector<std::string> times =
      map_in_workers(2 * parameters.size(), workers, [&](std::size_t index) {
        Keys change;
        change.set(parameters[index / 2].at(real(index % 2)));
        return fmt::format("{}", time_with(keys, change));
      });

  const Seconds time(result.metrics.time_s);
  ResultRange range{time, time};
  Keys favourable;
  Keys adverse;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    ResultRange::Swing swing{parameters[index].entry().key, time, time};
    for (const std::size_t end : {0, 1}) {
      const Seconds at_end(std::stod(times[2 * index + end]));
      if (!at_end) range.may_not_fit.push_back(swing.key);
      if (at_end && at_end < swing.shortest) favourable.set(parameters[index].at(real(end)));
      if (at_end > swing.longest) adverse.set(parameters[index].at(real(end)));
      if (at_end) swing = {swing.key, std::min(swing.shortest, at_end), std::max(swing.longest, at_end)};
    }
    range.shortest = std::min(range.shortest, swing.shortest);
    range.longest = std::max(range.longest, swing.longest);
    if (swing.longest > swing.shortest * 1.001) range.swings.push_back(std::move(swing));
  }
  if (const Seconds best(time_with(keys, favourable)); best) range.shortest = std::min(range.shortest, best);
  range.longest = std::max(range.longest, Seconds(time_with(keys, adverse)));
  std::ranges::stable_sort(range.swings, std::greater(),
                           [](const ResultRange::Swing& swing) { return swing.longest - swing.shortest; });
  return range;
}

}  // namespace dfsim
