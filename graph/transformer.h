#pragma once

#include "graph/workload.h"

namespace dfsim {

/// The forward graph of one slice: the embedding, the layers and the head.
Graph transformer_graph(const Workload& workload, Slice slice);

/// The weights of a model, whatever it is used for.
Wide parameter_count(const Model& model);

/// What one token adds to the cache, over all layers.
Bytes kv_bytes_per_token(const Model& model, Format format);

}  // namespace dfsim
