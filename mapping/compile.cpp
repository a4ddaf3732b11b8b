#include "mapping/compile.h"

#include <fmt/format.h>

#include <utility>

#include "base/errors.h"
#include "mapping/check.h"
#include "mapping/program/separate_copies.h"

namespace dfsim {

Mapping decide(const Job& job, const Strategy& strategy, const Settings& settings, Decisions decisions,
               bool explains) {
  Mapping mapping{&job, settings, strategy.layout, std::move(decisions), explains};
  for (const Pass& pass : strategy.passes) {
    if (!settings.enables(pass.name)) continue;
    try {
      pass.run(mapping);
      check(mapping);
    } catch (const RunError& error) {
      throw RunError(fmt::format("pass '{}': {}", pass.name, error.what()));
    }
  }
  if (const Keys regions = job.own_mapping.section("regions");
      !regions.empty() && mapping.decisions.regions.empty())
    regions.begin()->reject("this strategy places no kernels; remove the regions");
  return mapping;
}

Program lower(const Mapping& mapping, const Strategy& strategy) {
  try {
    ProgramBuilder builder(mapping);
    const StepRoutines step = strategy.lower(builder);
    Program program = std::move(builder).finish(step);
    check(program, mapping);
    separate_copies(program);
    return program;
  } catch (const RunError& error) {
    throw RunError(fmt::format("lowering under strategy {}: {}", strategy.name, error.what()));
  }
}

}  // namespace dfsim
