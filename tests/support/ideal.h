#pragma once

#include <array>
#include <string>

namespace dfsim::test {

/// One PE of 1 TFLOP/s, on which moving data on or between chips takes no time to speak of.
inline const std::string ideal_chip =
    "system=generic software=bare engine.choose=first system.pe.grid=1x1 system.pe.memory=8GB "
    "system.pe.memory_bandwidth=1000PB/s "
    "system.pe.matrix.rate.bf16=1TFLOP/s system.pe.vector.rate.bf16=1000PFLOP/s "
    "system.network.node.bandwidth=1000PB/s system.network.node.latency=0s ";

/// The same, with a memory that takes no time either.
inline const std::string compute_only =
    ideal_chip + "system.memory.dram.attach=pe system.memory.dram.bandwidth=1000PB/s ";

inline const std::string tiny_llama =
    "model=llama-2-7b model.layers=4 model.hidden=256 model.heads=4 model.ffn=512 model.vocab=1000 ";
/// Its matrices: four of 256 x 256 and three of 256 x 512 a layer.
constexpr double tiny_layer_weights = 4 * 256 * 256 + 3 * 256 * 512;

inline constexpr std::array builtin_strategies{
    "whole-graph", "weight-streaming", "sections", "pipeline", "static", "tiled", "kernels", "mesh"};

}  // namespace dfsim::test
