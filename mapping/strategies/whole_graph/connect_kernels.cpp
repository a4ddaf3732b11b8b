#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "mapping/lowering/collectives.h"

#include "mapping/strategies/whole_graph/kernel_graph.h"
#include "mapping/strategies/whole_graph/passes.h"
#include "mapping/strategies/whole_graph/place.h"

namespace dfsim {
namespace {

/// What a kernel's thread does for one micro-batch in one direction.
struct Move {
  std::vector<QueueId> inputs;
  TaskId task = none;
  std::vector<TransferId> outputs;
  Count turns = 1;
  /// The edges to and from kernels that take another number of turns. They carry the whole micro-batch.
  std::vector<QueueId> first_inputs;
  std::vector<TransferId> last_outputs;

  void add_to(Thread& thread) const {
    for (const QueueId queue : first_inputs) thread.receive(queue);
    thread.repeat(turns, [&] {
      for (const QueueId queue : inputs) thread.receive(queue);
      if (task != none) thread.work(task);
      for (const TransferId transfer : outputs) thread.send(transfer, Until::posted);
    });
    for (const TransferId transfer : last_outputs) thread.send(transfer, Until::posted);
  }
};

/// Each expert has its own part of a bundle, of one link at least, so the busiest one's tokens come last.
/// Returns how much longer they take than they would on the whole bundle.
double expert_imbalance(const Op& op, double links) {
  if (op.experts == 0) return 1;
  double rows = 0;
  for (const Product& set : op.products) rows += real(set.batch) * real(set.m);
  return std::max(1.0, real(op.products[0].m) / rows * std::min(real(op.experts), links));
}

class Connector {
 public:
  explicit Connector(ProgramBuilder& builder)
      : builder_(builder),
        mapping_(builder.mapping()),
        graph_(unroll(mapping_)),
        moves_(graph_.kernels.size()),
        trains_(mapping_.workload().trains()),
        streams_(mapping_.workload().as<Stencil>() != nullptr),
        lead_step_(mapping_.settings.enables("deepen-buffers") ? 2 : 0),
        dead_(mapping_.system().faults.dead_pes, replica_area(mapping_)),
        slow_(mapping_.system().faults.slow_pes, replica_area(mapping_)) {}

  StepRoutines run() {
    builder_.queue_on_links();
    for (std::size_t kernel = 0; kernel < moves_.size(); ++kernel) add_tasks(kernel);
    add_routes();
    if (streams_) connect_host();
    choose_lead();
    StepRoutines step{.path = pipeline(1, 1)};
    const bool circulates = mapping_.workload().decodes();
    // Kernels that share a memory channel also meet the next round's work, so one more follows the timed one.
    const bool shares =
        std::ranges::any_of(builder_.program().tasks, [](const Task& task) { return !task.streams.empty(); });
    if (circulates && mapping_.micro_batches() > 1) step.rounds = shares ? 3 : 2;
    if (circulates) circulate();
    step.body = pipeline(mapping_.micro_batches(), step.rounds);
    if (trains_ && !streams_) step.update = update();
    return step;
  }

 private:
  Move& move(std::size_t kernel, Phase phase) { return moves_[kernel].at(index_of(phase)); }
  const KernelKind& kind_of(std::size_t kernel) const { return graph_.kinds[graph_.kernels[kernel].kind]; }
  Count chip_of(std::size_t kernel) const { return mapping_.chip_of(graph_.kernels[kernel].slot); }
  const Region& region_of(std::size_t kernel) const { return mapping_.decisions.regions[kernel]; }
  std::vector<CopyAxis> replica_axes() const {
    return {{mapping_.settings.replicas, 0}, mapping_.data_axis()};
  }

  void add_tasks(std::size_t index) {
    const KernelGraph::Kernel& kernel = graph_.kernels[index];
    const KernelKind& kind = kind_of(index);
    const std::string layer = kind.block->kind == BlockKind::layer ? std::to_string(kernel.layer) : "";
    const std::string name = fmt::format("{}{}.{}", kind.block->name, layer, kind.forward().name);
    const ResourceId pes = builder_.add(builder_.pe_group(name, region_of(index)));
    names_.push_back(name);
    const Count live = region_of(index).pes() - dead_.within(region_of(index));
    const bool slow = slow_.within(region_of(index)) > 0;
    for (const Phase phase : {Phase::forward, Phase::backward, Phase::update}) {
      if (kind.ops.at(index_of(phase)).empty()) continue;
      const std::string own = phase == Phase::forward ? name : fmt::format("{}.{}", name, name_of(phase));
      const auto [first, is_new] = tasks_.try_emplace({kernel.kind, phase, live, slow});
      if (is_new)
        first->second = builder_.placed({.block = kind.block,
                                         .ops = kind.ops.at(index_of(phase)),
                                         .pes = live,
                                         .has_slow_pe = slow,
                                         .experts_apart = true,
                                         .traffic = traffic_of(mapping_, kind, phase),
                                         .slices = kind.turns,
                                         .by_token = kind.turns > 1},
                                        pes, own);
      move(index, phase).turns = kind.turns;
      move(index, phase).task = is_new ? first->second : builder_.alike(first->second, pes, own);
    }
  }

  Route on_chip(const std::string& name, Bytes bytes, const RegionRoute& route) {
    return builder_.noc_route(name, bytes, route, mapping_.settings.replicas);
  }

  void join(int from, int to, Phase phase, Route way, Queue queue) {
    const auto id = static_cast<QueueId>(queues_.size());
    queues_.push_back(std::move(queue));
    const bool each_turn =
        turns_of(from, to) == kind_of(from).turns && turns_of(from, to) == kind_of(to).turns;
    (each_turn ? move(to, phase).inputs : move(to, phase).first_inputs).push_back(id);
    (each_turn ? move(from, phase).outputs : move(from, phase).last_outputs)
        .push_back(builder_.add(way.deliver(id).done()));
  }

  Count turns_of(int from, int to) const { return std::min(kind_of(from).turns, kind_of(to).turns); }

  /// Gradients go back over the same routers, on the links that run the other way.
  void connect(KernelGraph::Edge edge, Phase phase, const RegionRoute* route, Queue queue) {
    edge.bytes = ceil_div(edge.bytes, turns_of(edge.from, edge.to));
    const int from = phase == Phase::forward ? edge.from : edge.to;
    const int to = phase == Phase::forward ? edge.to : edge.from;
    queue.name = fmt::format("{} to {}", names_[from], names_[to]);
    if (route == nullptr)
      return join(from, to, phase, builder_.stage_route(queue.name, edge.bytes, chip_of(from), chip_of(to)),
                  queue);
    const double links = route->alone / mapping_.system().noc.link_bandwidth;
    RegionRoute slowest = *route;
    slowest.bandwidth = route->bandwidth * (1 / std::max(expert_imbalance(kind_of(from).forward(), links),
                                                         expert_imbalance(kind_of(to).forward(), links)));
    join(from, to, phase, on_chip(queue.name, edge.bytes, slowest), queue);
    if (!edge.exchanged) return;
    // The replicas are alike, so what comes from the others arrives when this one's tokens do.
    queue.name += ", all-to-all";
    join(from, to, phase,
         builder_.exchange_route(queue.name, edge.bytes, chip_of(from), mapping_.expert_axis()), queue);
  }

  void add_routes() {
    const auto slot_of = [&](const KernelGraph::Edge& edge) { return graph_.kernels[edge.to].slot; };
    for (Count slot = 0; slot < mapping_.settings.pp; ++slot) {
      const std::span edges(std::ranges::lower_bound(graph_.edges, slot, {}, slot_of),
                            std::ranges::upper_bound(graph_.edges, slot, {}, slot_of));
      std::vector<RegionFlow> flows;
      for (const KernelGraph::Edge& edge : edges) {
        if (graph_.kernels[edge.from].slot == slot)
          flows.push_back({region_of(edge.from), region_of(edge.to), edge.bytes});
      }
      const std::vector<RegionRoute> routes = route_regions(flows, mapping_.system());
      const RegionRoute* next = routes.data();
      for (const KernelGraph::Edge& edge : edges) {
        const RegionRoute* route = graph_.kernels[edge.from].slot == slot ? next++ : nullptr;
        // A buffer is deep enough for the micro-batches that are on a longer way to the same kernel.
        const Queue queue{
            .capacity = lead_step_ * (graph_.kernels[edge.from].depth - graph_.kernels[edge.to].depth) + 1};
        connect(edge, Phase::forward, route, queue);
        if (trains_) connect(edge, Phase::backward, route, queue);
      }
    }
  }

  void connect_host() {
    const Block& block = mapping_.graph.blocks.front();
    const Bytes bytes = block.tensors[block.input.value_or(0)].bytes();
    const auto inputs = static_cast<QueueId>(queues_.size());
    const Host& host = mapping_.system().host;
    input_ = bytes;
    // The buffer covers what is on its way.
    queues_.push_back(
        {"inputs from the host",
         2 + std::min(static_cast<Count>(host.latency / (bytes / host.input_rate)), most_inputs_under_way)});
    move(0, Phase::forward).inputs.push_back(inputs);
    feed_ = builder_.add(builder_.host_route("input", bytes).deliver(inputs).done());
    if (trains_) {
      results_ = static_cast<QueueId>(queues_.size());
      queues_.push_back({"results for the host"});
    }
    move(moves_.size() - 1, Phase::forward)
        .outputs.push_back(builder_.add(builder_.host_route("output", bytes, true).deliver(results_).done()));

    if (trains_) lead_share_ = 0;
  }

  /// A decoded token returns to the first kernel before its sequence can go on.
  void circulate() {
    const auto last = static_cast<int>(moves_.size()) - 1;
    const Bytes tokens = size_of(mapping_.micro_batch.sequences, Format::fp32);
    const RegionRoute route =
        route_regions({{region_of(last), region_of(0), tokens}}, mapping_.system()).front();
    connect({last, 0, tokens}, Phase::forward, mapping_.settings.pp == 1 ? &route : nullptr,
            {.initial = mapping_.micro_batches()});
  }

  /// The forward passes that a kernel runs before its first backward pass.
  Count lead_of(std::size_t kernel, Count micro_batches) const {
    return std::min(micro_batches - 1,
                    static_cast<Count>(lead_share_ * real(lead_step_ * graph_.kernels[kernel].depth)));
  }

  /// The stash lies in whatever memory the kernels leave free. Where that is too little for a full pipeline,
  /// fewer micro-batches are let in, and kernels wait.
  void choose_lead() {
    if (!trains_) return;
    const TierId tier = mapping_.settings.activations_in;
    std::map<Count, Bytes> stash;
    const auto fits = [&] {
      stash.clear();
      for (std::size_t kernel = 0; kernel < moves_.size(); ++kernel) {
        stash[chip_of(kernel)] +=
            kind_of(kernel).stash *
            std::max(mapping_.chunks_per_sequence, lead_of(kernel, mapping_.micro_batches()) + 1);
      }
      std::map<Count, Bytes> used;
      for (const Resident& resident : mapping_.residents)
        used[resident.chip] += resident.tier == tier ? resident.bytes : Bytes();
      return std::ranges::all_of(stash, [&](const auto& chip) {
        return chip.second * mapping_.settings.replicas + used[chip.first] <=
               mapping_.system().capacity(tier);
      });
    };
    double enough = fits() ? lead_share_ : 0;
    for (double too_much = lead_share_; too_much - enough > 1e-3;) {
      lead_share_ = (enough + too_much) / 2;
      (fits() ? enough : too_much) = lead_share_;
    }
    lead_share_ = enough;
    fits();
    for (const auto& [chip, bytes] : stash)
      builder_.add(Resident{chip, tier, "stashed activations", bytes * mapping_.settings.replicas});
  }

  RoutineId pipeline(Count micro_batches, Count rounds) {
    Routine routine{.name = "kernels", .axes = replica_axes(), .queues = queues_};
    for (std::size_t kernel = 0; kernel < moves_.size(); ++kernel) {
      Thread thread{names_[kernel], chip_of(kernel)};
      const bool hands_back = mapping_.workload().decodes() && kernel + 1 == moves_.size();
      const auto forward = [&] { move(kernel, Phase::forward).add_to(thread); };
      const auto backward = [&] { move(kernel, Phase::backward).add_to(thread); };
      if (trains_) {
        const Count lead = lead_of(kernel, micro_batches);
        thread.repeat(lead, forward);
        thread.repeat(micro_batches - lead, [&] {
          forward();
          backward();
          if (streams_) move(kernel, Phase::update).add_to(thread);
        });
        thread.repeat(lead, backward);
      } else if (hands_back) {
        for (Count round = 0; round < rounds; ++round) {
          builder_.hand_back_tokens(thread, micro_batches);
          thread.repeat(micro_batches, forward);
          if (round < 2) thread.mark();
        }
      } else {
        thread.repeat(rounds * micro_batches, forward);
      }
      routine.threads.push_back(std::move(thread));
    }
    if (streams_) {
      Thread& host = routine.threads.emplace_back(Thread{"host"});
      host.repeat(micro_batches, [&] {
        builder_.prepare_input(host, input_);
        host.send(feed_, Until::posted);
        if (trains_) host.receive(results_);
      });
    }
    return builder_.add(std::move(routine));
  }

  /// Replicas lie in strips side by side, and sum their gradients round a ring that returns across all of
  /// them.
  RoutineId sum_over_strips(Bytes gradients) {
    const Count replicas = mapping_.settings.replicas;
    const Grid area = replica_area(mapping_);
    const Bandwidth across = mapping_.system().noc.link_bandwidth * area.y;
    Routine routine{.name = "all-reduce over replicas", .axes = replica_axes(), .queues = {{"gradients"}}};
    const TransferId piece = builder_.add(on_chip("gradients between replicas", ceil_div(gradients, replicas),
                                                  {across, across, area.x * (replicas - 1)})
                                              .deliver(0, 1)
                                              .done());
    Thread& thread = routine.threads.emplace_back(Thread{routine.name});
    thread.repeat(2 * (replicas - 1), [&] {
      thread.send(piece, Until::left);
      thread.receive(0);
    });
    return builder_.add(std::move(routine));
  }

  RoutineId update() {
    Collectives collectives(builder_);
    Routine chips{.name = "weight update"};
    for (std::size_t kernel = 0; kernel < moves_.size();) {
      Thread chip{"weight update", chip_of(kernel)};
      Routine optimiser{.name = "optimiser", .axes = replica_axes()};
      Bytes gradients;
      Bytes of_experts;
      for (; kernel < moves_.size() && chip_of(kernel) == chip.chip; ++kernel) {
        const KernelKind& kind = kind_of(kernel);
        (kind.forward().experts > 0 && mapping_.settings.ep > 1 ? of_experts : gradients) += kind.gradients;
        if (move(kernel, Phase::update).task != none)
          move(kernel, Phase::update).add_to(optimiser.threads.emplace_back(Thread{names_[kernel]}));
      }
      if (mapping_.settings.replicas > 1) chip.call(sum_over_strips(gradients + of_experts));
      collectives.run(chip, Collective::all_reduce, gradients, mapping_.data_axis());
      if (of_experts)
        collectives.run(chip, Collective::all_reduce, of_experts, mapping_.group_axis(),
                        mapping_.expert_axis());
      chip.call(builder_.add(std::move(optimiser)));
      chips.threads.push_back(std::move(chip));
    }
    return builder_.add(std::move(chips));
  }

  static constexpr Count most_inputs_under_way = 64;

  ProgramBuilder& builder_;
  const Mapping& mapping_;
  KernelGraph graph_;
  std::vector<std::array<Move, 3>> moves_;
  bool trains_;
  bool streams_;  ///< Each micro-batch comes from the host, returns to it, and in training is a step of its
                  ///< own.
  /// Two micro-batches for each kernel on the way hide the time on the routes, as a double buffer does.
  Count lead_step_;
  PeMarks dead_;
  PeMarks slow_;
  std::vector<std::string> names_;
  std::vector<Queue> queues_;
  std::map<std::tuple<int, Phase, Count, bool>, TaskId> tasks_;
  double lead_share_ = 1;
  TransferId feed_ = none;
  QueueId results_ = none;  ///< The host waits for the result of a training step before it starts the next.
  Bytes input_;
};

}  // namespace

StepRoutines connect_kernels(ProgramBuilder& builder) {
  return Connector(builder).run();
}

}  // namespace dfsim
