#include "mapping/strategies/builtin.h"

namespace dfsim {

std::vector<Strategy>& strategies() {
  static std::vector<Strategy> all{whole_graph_strategy(), weight_streaming_strategy(), sections_strategy(),
                                   pipeline_strategy(),    static_strategy(),           tiled_strategy(),
                                   kernels_strategy()};
  return all;
}

}  // namespace dfsim
