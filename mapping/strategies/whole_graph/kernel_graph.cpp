#include "mapping/strategies/whole_graph/kernel_graph.h"

#include <algorithm>
#include <optional>

#include "graph/ir/dependencies.h"
#include "mapping/passes/memory.h"

namespace dfsim {
namespace {

/// Stands for the kernel that makes the block's input.
constexpr int previous_block = -1;

struct Wiring {
  int first_kind;
  std::vector<std::vector<KernelGraph::Edge>> inputs;  ///< Of each operator, numbered within the block.
  int last = 0;                                        ///< The operator that makes the block's output.
};

void add_kinds(const Plan& plan, const Block& block, std::vector<KernelKind>& kinds) {
  const std::size_t first = kinds.size();
  std::vector<Needs> needs = needs_of(plan, block);
  needs.pop_back();
  for (const Needs& need : needs) {
    KernelKind kind{.block = &block, .gradients = need.stored[index_of(Role::gradient)], .stash = need.stash};
    kind.stored.resize(plan.system().tiers.size() + 1);
    for (std::size_t role = 0; role < need.stored.size(); ++role)
      kind.stored[plan.settings.place.of(static_cast<Role>(role)) + 1] += need.stored.at(role);
    kinds.push_back(std::move(kind));
  }
  // An all-to-all is an edge.
  for (const Op& op : block.ops) {
    if (op.kind != OpKind::collective) kinds[first + op.origin].ops.at(index_of(op.phase)).push_back(&op);
  }
}

Wiring wire(const Block& block, int first_kind) {
  Wiring wiring{first_kind, std::vector<std::vector<KernelGraph::Edge>>(block.origins())};
  std::map<std::pair<int, int>, std::size_t> places;
  const auto connect = [&](int from, int to, Bytes bytes) -> KernelGraph::Edge& {
    std::vector<KernelGraph::Edge>& inputs = wiring.inputs[to];
    const auto [place, is_new] = places.try_emplace({from, to}, inputs.size());
    if (is_new) inputs.push_back({from, to});
    inputs[place->second].bytes += bytes;
    return inputs[place->second];
  };
  for (const Dependency& edge : dependencies(block)) {
    const Op& producer = block.ops[edge.producer];
    const Op& consumer = block.ops[edge.consumer];
    if (consumer.phase != Phase::forward || consumer.kind == OpKind::collective) continue;
    connect(producer.origin, consumer.origin, block.bytes(edge.access)).exchanged |=
        producer.kind == OpKind::collective;
  }
  for (const Op& op : block.ops) {
    if (op.phase != Phase::forward) continue;
    for (const Access& read : op.reads) {
      if (read.tensor == block.input) connect(previous_block, op.origin, block.bytes(read));
    }
    if (std::ranges::count(op.writes, block.output, &Access::tensor) > 0) wiring.last = op.origin;
  }
  return wiring;
}

}  // namespace

std::map<TierId, double> off_chip_bytes(const Plan& plan, const KernelKind& kind, Phase phase) {
  std::map<TierId, double> bytes;
  for (const Op* op : kind.ops.at(index_of(phase))) {
    for (const auto* accesses : {&op->reads, &op->writes}) {
      for (const Access& access : *accesses) {
        const Role role = kind.block->role(access);
        const TierId tier = plan.settings.place.of(role);
        if (tier != sram && role != Role::activation) bytes[tier] += kind.block->bytes(access).real();
      }
    }
  }
  const TierId stash = plan.settings.place.activations;
  if (stash != sram && phase != Phase::update && kind.stash) bytes[stash] += kind.stash.real();
  return bytes;
}

Seconds stacked_time(const Plan& plan, const KernelKind& kind, Phase phase, Count pes) {
  // The memory over an expert without tokens is of no use to the others.
  const Op& op = kind.forward();
  const double at_work =
      op.experts > 0 && phase != Phase::update ? real(op.experts_at_work()) / real(op.experts) : 1;
  Seconds longest;
  for (const auto& [tier, bytes] : off_chip_bytes(plan, kind, phase)) {
    const MemoryTier& memory = plan.system().tiers[tier];
    const double share = at_work * real(pes) / real(plan.system().pes()) * memory.efficiency;
    if (memory.attach == Attach::pe)
      longest = std::max(longest, memory.latency + Seconds(bytes / (memory.bandwidth * share).real()));
  }
  return longest;
}

KernelGraph unroll(const Plan& plan) {
  KernelGraph graph;
  std::vector<Wiring> wirings;
  for (const Block& block : plan.graph.blocks) {
    wirings.push_back(wire(block, static_cast<int>(graph.kinds.size())));
    add_kinds(plan, block, graph.kinds);
  }
  const std::vector<Cut>& cuts = plan.decisions.cuts;
  int previous_output = none;
  Count layer = 0;
  for (const Graph::Run& run : plan.graph.runs) {
    const Wiring& wiring = wirings[run.block];
    for (Count instance = 0; instance < run.repeat; ++instance) {
      const auto first = static_cast<int>(graph.kernels.size());
      for (int op = 0; op < std::ssize(wiring.inputs); ++op) {
        graph.kernels.push_back(
            {wiring.first_kind + op, layer, std::ranges::upper_bound(cuts, Cut{first + op}) - cuts.begin()});
        for (const KernelGraph::Edge& edge : wiring.inputs[op]) {
          const int from = edge.from == previous_block ? previous_output : first + edge.from;
          if (from != none) graph.edges.push_back({from, first + op, edge.bytes, edge.exchanged});
        }
      }
      previous_output = first + wiring.last;
      layer += plan.graph.blocks[run.block].kind == BlockKind::layer ? 1 : 0;
    }
  }
  for (auto edge = graph.edges.rbegin(); edge != graph.edges.rend(); ++edge) {
    graph.kernels[edge->from].depth =
        std::max(graph.kernels[edge->from].depth, graph.kernels[edge->to].depth + 1);
  }
  return graph;
}

}  // namespace dfsim
