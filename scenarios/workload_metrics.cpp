#include "scenarios/workload_metrics.h"

#include <algorithm>

#include "graph/ir/backward.h"
#include "graph/transformer/transformer.h"

namespace dfsim {
namespace {

Seconds time_to_read(double bytes, const System& system, Count chips) {
  // Memories drop out in the order in which they have been read to their end.
  std::vector<TierId> tiers = system.memories();
  std::ranges::sort(tiers, {}, [&](TierId tier) { return system.capacity(tier) / system.bandwidth(tier); });
  double rate = 0;
  for (const TierId tier : tiers) rate += system.bandwidth(tier).real();
  double rest = bytes / real(chips);
  for (const TierId tier : tiers) {
    if (tier == tiers.back() || Seconds(rest / rate) <= system.capacity(tier) / system.bandwidth(tier)) break;
    rest -= system.capacity(tier).real();
    rate -= system.bandwidth(tier).real();
  }
  return Seconds(rest / rate);
}

/// The weights of the experts that get no token.
Bytes unread_experts(const Graph& graph) {
  return graph.total([](const Block& block) {
    Bytes sum;
    for (const Op& op : block.ops) {
      for (const Access& read : op.reads) {
        if (const Tensor& tensor = block.tensors[read.tensor]; tensor.of_experts)
          sum += tensor.bytes() - block.bytes(read);
      }
    }
    return sum;
  });
}

}  // namespace

double executed_flops(const Workload& step, const Graph& graph, const System& system) {
  const double density = system.pe.skips_zeros ? 1 - step.sparsity : 1;
  const double flops = graph.total([&](const Block& block) {
    double sum = 0;
    for (const Op& op : block.ops) {
      for (const Product& product : op.products)
        sum += product.counted ? product.flops().real() * product.executed * (product.weighted ? density : 1)
                               : 0;
    }
    return sum;
  });
  // A direct stencil does not fill up its last tile.
  const auto* stencil = step.as<Stencil>();
  if (stencil == nullptr || stencil->encoding != Encoding::direct) return flops;
  return flops * (real(stencil->elements) / real(stencil->tiles() * stencil->tile_elements()));
}

Seconds hardware_bound(const Workload& step, const Graph& graph, const System& system, Count chips) {
  const Bytes stored = graph.total([&](const Block& block) {
    Bytes sum;
    for (const Op& op : block.ops) {
      for (const Access& read : op.reads) {
        const bool is_stored = block.role(read) == Role::weight || block.role(read) == Role::cache;
        // What a draft reads again may have stayed in the fastest memory.
        const bool again = block.kind == BlockKind::draft && block.tensors[read.tensor].tied;
        if (!is_stored || again || op.phase != Phase::forward) continue;
        // All tokens may choose the same experts, unless they are dealt out.
        const Tensor& tensor = block.tensors[read.tensor];
        const bool may_agree =
            tensor.of_experts && block.kind != BlockKind::draft && !step.as<Transformer>()->routing.even;
        sum += may_agree ? std::min(block.bytes(read),
                                    ceil_div(tensor.bytes() * step.model()->experts.active, step.experts()))
                         : block.bytes(read);
      }
    }
    return sum;
  });
  return std::max(
      Seconds(executed_flops(step, graph, system) / (system.peak(step.formats.precision) * chips).real()),
      time_to_read(stored.real(), system, chips));
}

double arithmetic_intensity(const Workload& step, const Graph& graph) {
  const auto bytes = [&](Role role) {
    return graph.total([&](const Block& block) { return bytes_of(block, role); }).real();
  };
  const double everything = bytes(Role::weight) + bytes(Role::cache) + bytes(Role::activation);
  const auto* transformer = step.as<Transformer>();
  if (transformer == nullptr || transformer->speculation || transformer->only)
    return graph.model_flops().real() / everything;
  const double parameters = real(graph.parameters());
  const double active =
      parameters -
      (step.experts() > 0 ? real(parameter_count(*step.model()) - active_parameter_count(*step.model())) : 0);
  const double tokens = real(transformer->batch.tokens());
  if (!step.trains()) return 2 * active * tokens / (everything - unread_experts(graph).real());
  const Bytes stashed = graph.total([](const Block& block) {
    Bytes sum;
    for (const TensorId tensor : stashed_tensors(block)) sum += block.tensors[tensor].bytes();
    return sum;
  });
  return 6 * active * tokens / (4 * parameters + stashed.real());
}

}  // namespace dfsim
