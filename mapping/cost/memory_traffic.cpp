#include "mapping/cost/memory_traffic.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

namespace dfsim {
namespace {

/// How often an off-chip operand is fetched, since a product that exceeds the SRAM runs in blocks.
double fetches(const Mapping& mapping, const Block& block, const Op& op, std::size_t read) {
  if (op.kind != OpKind::matmul || read > 1 || mapping.settings.activations_in == sram) return 1;
  const Product& shape = op.products[0];
  // Half of the SRAM holds a block, while the other half buffers what streams past it.
  const double room = mapping.system().capacity(sram).real() / 2;
  const double smaller = std::min(block.bytes(op.reads[0]), block.bytes(op.reads[1])).real();
  const Count batch = std::max(shape.batch, op.experts_at_work());
  if (smaller / real(batch) <= room) return 1;
  const double side = std::sqrt(room / bytes_per_element(mapping.workload().formats.accumulate));
  // A weight's gradient reads the output's gradient first, which is its right operand.
  const bool is_left = (read == 0) == (shape.right_is_stored || !shape.weighted);
  // Experts differ in their rows, and so in how often their weights pass.
  double passes = 0;
  for (const Product& set : std::span(op.products).first(op.experts > 0 ? op.products.size() : 1))
    passes += real(set.batch) * std::ceil(real(is_left ? set.n : set.m) / side);
  return passes / real(batch);
}

}  // namespace

double off_chip_share(const Mapping& mapping, const Tensor& tensor, bool must_be_stored) {
  if (tensor.role == Role::weight) return 1 - mapping.kept.weight_share;
  if (tensor.role != Role::activation || must_be_stored || !tensor.bytes()) return 1;
  // An operator's input and its output share the room.
  return std::max(1 - mapping.kept.activations / (tensor.bytes() * 2), 0.0);
}

bool quantises(const Mapping& mapping, const Block& block, const Op& op) {
  const Formats& formats = mapping.workload().formats;
  return op.kind == OpKind::matmul && op.products[0].weighted && formats.activations != formats.precision &&
         block.tensors[op.reads[0].tensor].format == formats.activations;
}

MemoryTraffic traffic_of(const Mapping& mapping, const Block& block, const std::vector<const Op*>& ops,
                         Operands operands) {
  const auto tier_of = [&](Role role) {
    return role == Role::activation && operands == Operands::routed ? sram : mapping.tier_of(role);
  };
  MemoryTraffic moved;
  std::set<TensorId> on_chip;
  for (const Op* op : ops) {
    for (std::size_t index = 0; index < op->reads.size(); ++index) {
      const Access& read = op->reads[index];
      const Role role = block.role(read);
      const TierId tier = tier_of(role);
      // A memory that applies the updates also sums the gradients, so they are never read back.
      if (tier == sram || on_chip.contains(read.tensor) ||
          (role == Role::gradient && mapping.system().applies_updates(tier)))
        continue;
      const Tensor& tensor = block.tensors[read.tensor];
      const bool is_quantised = role == Role::activation && quantises(mapping, block, *op);
      const Bytes bytes =
          is_quantised ? size_of(read.elements, mapping.workload().formats.precision) : block.bytes(read);
      moved[tier].read += bytes.real() *
                          off_chip_share(mapping, tensor, tensor.stashed && op->phase != Phase::forward) *
                          (operands == Operands::blocked ? fetches(mapping, block, *op, index) : 1);
      if (role == Role::activation && read.elements == tensor.elements) on_chip.insert(read.tensor);
    }
    for (const Access& write : op->writes) {
      const Tensor& tensor = block.tensors[write.tensor];
      const TierId tier = tier_of(tensor.role);
      if (tensor.role == Role::activation) on_chip.insert(write.tensor);
      if (tier != sram && (tensor.escapes || tensor.role != Role::activation))
        moved[tier].written += block.bytes(write).real() * off_chip_share(mapping, tensor, tensor.stashed);
    }
  }
  return moved;
}

Seconds stacked_time(const MemoryTraffic& traffic, const System& system, double pes) {
  Seconds longest;
  for (const auto& [tier, moved] : traffic) {
    const MemoryTier& memory = system.tiers[tier];
    const Bandwidth share = memory.bandwidth * (pes / real(system.pes()) * memory.efficiency);
    if (system.lies_on_pes(tier) && moved.on_a_channel(memory) > 0)
      longest = std::max(longest, memory.latency + Seconds(moved.on_a_channel(memory) / share.real()));
  }
  return longest;
}

std::vector<const Op*> all_ops(const Block& block) {
  std::vector<const Op*> all;
  all.reserve(block.ops.size());
  for (const Op& op : block.ops) all.push_back(&op);
  return all;
}

}  // namespace dfsim
