#include "mapping/strategies/whole_graph/kernel_graph.h"

#include <algorithm>
#include <cmath>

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

Count turns_in(const Mapping& mapping, const Block& block) {
  const auto* step = mapping.workload().as<Transformer>();
  if (step == nullptr || !step->speculation || !mapping.workload().decodes() ||
      block.kind == BlockKind::draft)
    return 1;
  // A tile of several rows, or a stream from off the chip, is better shared by all of the tokens.
  const Settings& settings = mapping.settings;
  const bool is_on_chip = settings.weights_in == sram && settings.cache_in == sram;
  return is_on_chip && mapping.system().pe.tile.m == 1 ? step->speculation->tokens + 1 : 1;
}

void add_kinds(const Mapping& mapping, const Block& block, std::vector<KernelKind>& kinds) {
  const std::size_t first = kinds.size();
  std::vector<Footprint> needs = footprints_of(mapping, block);
  needs.pop_back();
  for (const Footprint& need : needs) {
    KernelKind kind{.block = &block,
                    .gradients = need.stored[index_of(Role::gradient)],
                    .stash = need.stash,
                    .turns = turns_in(mapping, block)};
    kind.stored.resize(mapping.system().tiers.size() + 1);
    for (std::size_t role = 0; role < need.stored.size(); ++role)
      kind.stored[mapping.tier_of(static_cast<Role>(role)) + 1] += need.stored.at(role);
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

MemoryTraffic traffic_of(const Mapping& mapping, const KernelKind& kind, Phase phase) {
  MemoryTraffic traffic = traffic_of(mapping, *kind.block, kind.ops.at(index_of(phase)), Operands::routed);
  if (const TierId tier = mapping.settings.activations_in;
      tier != sram && phase != Phase::update && kind.stash)
    (phase == Phase::forward ? traffic[tier].written : traffic[tier].read) += kind.stash.real();
  return traffic;
}

Count pes_to_hold(Bytes bytes, TierId tier, const System& system) {
  const double share = system.lies_on_pes(tier) ? bytes / system.capacity(tier) : 0;
  return std::max<Count>(static_cast<Count>(std::ceil(share * real(system.pes()))), 1);
}

KernelGraph unroll(const Mapping& mapping) {
  KernelGraph graph;
  std::vector<Wiring> wirings;
  for (const Block& block : mapping.graph.blocks) {
    wirings.push_back(wire(block, static_cast<int>(graph.kinds.size())));
    add_kinds(mapping, block, graph.kinds);
  }
  const std::vector<Cut>& cuts = mapping.decisions.cuts;
  int previous_output = none;
  Count layer = 0;
  for (const Graph::Run& run : mapping.graph.runs) {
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
      layer += mapping.graph.blocks[run.block].kind == BlockKind::layer ? 1 : 0;
    }
  }
  for (auto edge = graph.edges.rbegin(); edge != graph.edges.rend(); ++edge) {
    graph.kernels[edge->from].depth =
        std::max(graph.kernels[edge->from].depth, graph.kernels[edge->to].depth + 1);
  }
  return graph;
}

}  // namespace dfsim
