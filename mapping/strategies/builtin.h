#pragma once

#include "mapping/strategy.h"

namespace dfsim {

Strategy whole_graph_strategy();
Strategy weight_streaming_strategy();
Strategy mesh_strategy();
Strategy sections_strategy();
Strategy pipeline_strategy();
Strategy static_strategy();
Strategy tiled_strategy();
Strategy kernels_strategy();

}  // namespace dfsim
