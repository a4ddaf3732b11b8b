#pragma once

#include "graph/workload.h"

namespace dfsim {

/// The forward graph of one slice: the embedding, the layers and the head, after a draft model's passes.
Graph transformer_graph(const Workload& workload, Slice slice);

/// The weights of a model, whatever it is used for.
Wide parameter_count(const Model& model);

/// Those but the routed experts that a token passes by.
Wide active_parameter_count(const Model& model);

/// What one token adds to the cache, over all layers, while no window is full.
Bytes kv_bytes_per_token(const Model& model, Format format);

}  // namespace dfsim
