#include "scenarios/find_chips.h"

#include <fmt/format.h>

#include "base/text.h"
#include "mapping/choice/advice.h"
#include "mapping/choice/choose.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim {

void find_chips(Scenario& scenario, Entry entry) {
  Job& job = scenario.job;
  if (!job.workload.computes())
    entry.reject(fmt::format("a {} workload has nothing to hold; give a number", job.workload.name()));
  const Strategy* own = uncompiled_strategy(job.workload);
  const std::vector<const Strategy*> strategies =
      own == nullptr ? open_strategies(scenario.keys, job.system) : std::vector{own};
  std::string note = "chips=auto: no number of chips holds the scenario";
  for (const Strategy* strategy : strategies) {
    const std::optional<Count> fewest = fewest_chips(job, *strategy, scenario.keys);
    if (!fewest) continue;
    job.chips = *fewest;
    note = fmt::format("chips=auto: the fewest that hold the scenario are {}", with_commas(*fewest));
    if (strategy != strategies.front()) {
      scenario.keys.set("mapping.strategy", std::string(strategy->name));
      note += fmt::format(", under {}; under {}, no number does", strategy->name, strategies.front()->name);
    }
    break;
  }
  entry.text = std::to_string(job.chips);
  scenario.keys.set(std::move(entry));
  scenario.notes.push_back(std::move(note));
}

}  // namespace dfsim
