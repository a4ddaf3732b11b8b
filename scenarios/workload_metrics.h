#pragma once

#include "mapping/job.h"

namespace dfsim {

/// The model's FLOPs that a chip has to execute: a causal mask and skipped zeros save some.
double executed_flops(const Workload& step, const Graph& graph, const System& system);

/// The least time of one step under any mapping: its FLOPs at the peak of all chips, or its weights and cache
/// read once from all memories at once, each holding as much as it can.
Seconds hardware_bound(const Workload& step, const Graph& graph, const System& system, Count chips);

/// DABench-LLM's equation 5: 6 P B S / (4 P + stored activations). Inference has 2 FLOPs a weight and token
/// in place of 6, over the bytes of its weights, its cache and all activations. Only the experts that
/// a token is routed to count for its FLOPs.
double arithmetic_intensity(const Workload& step, const Graph& graph);

}  // namespace dfsim
