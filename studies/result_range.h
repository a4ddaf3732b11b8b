#pragma once

#include <string>
#include <vector>

#include "scenarios/run.h"

namespace dfsim {

/// How far a result's time moves when the estimates of its system and software take the ends of their ranges.
struct ResultRange {
  struct Swing {
    std::string key;
    Seconds shortest;
    Seconds longest;
  };
  Seconds shortest;  ///< With every estimate at its favourable end.
  Seconds longest;
  std::vector<Swing> swings;             ///< Of each estimate alone that matters, the widest first.
  std::vector<std::string> may_not_fit;  ///< Estimates at one end of which the mapping does not fit.
};

/// Keeps the result's mapping, and the fitted values.
ResultRange range_of(const Result& result, int workers);

}  // namespace dfsim
