#include <algorithm>
#include <map>

#include "mapping/passes/memory.h"
#include "mapping/passes/passes.h"

namespace dfsim::passes {
namespace {

/// What the fullest chip holds in a memory, or only of its weights.
Bytes fullest_chip(const Mapping& mapping, TierId tier, bool only_weights) {
  std::map<Count, Bytes> by_chip;
  Bytes most;
  for (const Resident& resident : mapping.residents) {
    if (resident.tier == tier && (!only_weights || resident.what == "weights"))
      most = std::max(most, by_chip[resident.chip] += resident.bytes);
  }
  return most;
}

Bytes largest_tensor(const Graph& graph, Role role) {
  Bytes most;
  for (const Block& block : graph.blocks) {
    for (const Tensor& tensor : block.tensors)
      most = std::max(most, tensor.role == role && block.kind == BlockKind::layer ? tensor.bytes() : Bytes());
  }
  return most;
}

}  // namespace

void use_spare_sram(Mapping& mapping) {
  const Settings& settings = mapping.settings;
  // A stash in SRAM takes whatever is left.
  if (mapping.workload().trains() && settings.activations_in == sram) return;
  const Bytes free = room_in(mapping, sram) * settings.replicas - fullest_chip(mapping, sram, false);
  // Kernels work in the other half.
  Bytes spare(std::max<Wide>(free.value(), 0) / 2);
  const auto take = [&](const char* what, Bytes wanted, Count eighths) {
    const Bytes taken = std::min(wanted, Bytes(spare.value() * eighths / 8));
    for (Count slot = 0; slot < settings.pp && taken; ++slot)
      mapping.residents.push_back({mapping.chip_of(slot), sram, what, taken});
    spare -= taken;
    mapping.kept.total += taken;
    return taken;
  };
  // A byte of an activation saves a write and a read in every layer, and a byte of the weights one read a
  // step.
  if (settings.keeps_activations && settings.activations_in != sram)
    mapping.kept.activations =
        take("kept activations", largest_tensor(mapping.graph, Role::activation) * 2, 6);
  if (settings.weights_in == sram) return;
  if (mapping.system().software.spare_sram.prefetches && mapping.workload().has_layers())
    mapping.kept.prefetched = take("prefetched weights", largest_tensor(mapping.graph, Role::weight), 2);
  if (const Bytes weights = fullest_chip(mapping, settings.weights_in, true);
      settings.keeps_weights && weights)
    mapping.kept.weight_share = take("kept weights", weights, 8) / weights;
}

}  // namespace dfsim::passes
