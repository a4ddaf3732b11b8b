#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "mapping/lowering/collectives.h"
#include "mapping/lowering/route_regions.h"
#include "mapping/lowering/schedule.h"
#include "mapping/passes/memory.h"
#include "mapping/strategies/whole_graph/kernel_graph.h"
#include "mapping/strategies/whole_graph/passes.h"
#include "mapping/strategies/whole_graph/place.h"

namespace dfsim::passes {
namespace {

/// What a kernel's lane does for one item in one direction.
struct Move {
  std::vector<QueueId> inputs;
  TaskId task = none;
  std::vector<TransferId> outputs;

  void add_to(Lane& lane) const {
    for (const QueueId queue : inputs) lane.receive(queue);
    if (task != none) lane.work(task);
    for (const TransferId transfer : outputs) lane.send(transfer, Until::posted);
  }
};

/// Each expert has its own part of a bundle, of one link at least, so the busiest one's tokens come last.
/// Returns how much longer they take than they would on the whole bundle.
double crowding(const Op& op, double links) {
  if (op.experts == 0) return 1;
  double rows = 0;
  for (const Product& set : op.products) rows += real(set.batch) * real(set.m);
  return std::max(1.0, real(op.products[0].m) / rows * std::min(real(op.experts), links));
}

class Connector {
 public:
  explicit Connector(Plan& plan)
      : plan_(plan),
        program_(plan.program),
        machine_(plan, true),
        graph_(unroll(plan)),
        moves_(graph_.kernels.size()),
        trains_(plan.workload().trains()),
        streams_(plan.workload().kind == WorkloadKind::stencil),
        lead_step_(plan.optimisations.deep_buffers ? 2 : 0),
        dead_(plan.system().faults.dead_pes, replica_area(plan)),
        slow_(plan.system().faults.slow_pes, replica_area(plan)) {}

  void run() {
    for (std::size_t kernel = 0; kernel < moves_.size(); ++kernel) add_tasks(kernel);
    add_routes();
    if (streams_) connect_host();
    choose_lead();
    const RoutineId path = pipeline(1, 1);
    const bool circulates = plan_.workload().decodes();
    // Kernels that share a memory channel also meet the next round's work, so one more follows the timed one.
    const bool shares =
        std::ranges::any_of(program_.tasks, [](const Task& task) { return !task.streams.empty(); });
    if (circulates && plan_.items() > 1) program_.rounds = shares ? 3 : 2;
    if (circulates) circulate();
    const RoutineId items = pipeline(plan_.items(), program_.rounds);
    complete_step(machine_, items, path, trains_ && !streams_ ? update() : none);
  }

 private:
  Move& move(std::size_t kernel, Phase phase) { return moves_[kernel].at(index_of(phase)); }
  const KernelKind& kind_of(std::size_t kernel) const { return graph_.kinds[graph_.kernels[kernel].kind]; }
  Count chip_of(std::size_t kernel) const { return plan_.chip_of(graph_.kernels[kernel].slot); }
  const Region& region_of(std::size_t kernel) const { return plan_.decisions.regions[kernel]; }
  std::vector<CopyAxis> replica_axes() const { return {{plan_.settings.replicas, 0}, plan_.data_axis()}; }

  Task task_of(const KernelKind& kind, Phase phase, Count pes, bool slow) {
    Task task = machine_.placed(*kind.block, kind.ops.at(index_of(phase)), pes, 1, slow);
    std::map<TierId, Traffic> at_the_edge;
    for (const auto& [tier, bytes] : off_chip_bytes(plan_, kind, phase)) {
      if (plan_.system().tiers[tier].attach == Attach::edge) {
        at_the_edge[tier].read = bytes;
      } else {
        task.reserved_bytes.emplace_back(machine_.channel(tier, false), bytes);
      }
    }
    machine_.stream(task, at_the_edge);
    const Ticks stacked = to_ticks(stacked_time(plan_, kind, phase, pes));
    if (stacked > task.time.total()) task.time = TimeByCause::of(Cause::memory, stacked);
    task.pes = pes;
    return task;
  }

  void add_tasks(std::size_t index) {
    const KernelGraph::Kernel& kernel = graph_.kernels[index];
    const KernelKind& kind = kind_of(index);
    const std::string layer = kind.block->kind == BlockKind::layer ? std::to_string(kernel.layer) : "";
    const std::string name = fmt::format("{}{}.{}", kind.block->name, layer, kind.forward().name);
    const ResourceId pes = program_.add(machine_.region(name, region_of(index)));
    names_.push_back(name);
    const Count live = region_of(index).pes() - dead_.within(region_of(index));
    const bool slow = slow_.within(region_of(index)) > 0;
    for (const Phase phase : {Phase::forward, Phase::backward, Phase::update}) {
      if (kind.ops.at(index_of(phase)).empty()) continue;
      const auto [alike, is_new] = tasks_.try_emplace({kernel.kind, phase, live, slow});
      if (is_new) alike->second = task_of(kind, phase, live, slow);
      Task task = alike->second;
      task.name = phase == Phase::forward ? name : fmt::format("{}.{}", name, name_of(phase));
      task.resource = pes;
      move(index, phase).task = program_.add(std::move(task));
    }
  }

  Route on_chip(const std::string& name, Bytes bytes, const RegionRoute& route) {
    const System& system = plan_.system();
    const Count replicas = plan_.settings.replicas;
    const ResourceId bundle =
        program_.add(Resource{.name = name,
                              .cause = Cause::noc,
                              .ports = replicas,
                              .per_replica = replicas > 1,
                              .bandwidth = route.bandwidth,
                              .peak = route.alone,
                              .energy = system.power ? system.power->noc_byte * route.hops : Joules()});
    Route result(program_, name, bytes);
    result.cross({.resource = bundle}, system.noc.hop_latency * route.hops + system.noc.ramp_latency * 2);
    return result;
  }

  void join(int from, int to, Phase phase, Route way, Queue queue) {
    const auto id = static_cast<QueueId>(queues_.size());
    queues_.push_back(std::move(queue));
    move(to, phase).inputs.push_back(id);
    move(from, phase).outputs.push_back(program_.add(way.deliver(id).done()));
  }

  /// Gradients go back over the same routers, on the links that run the other way.
  void connect(const KernelGraph::Edge& edge, Phase phase, const RegionRoute* route, Queue queue) {
    const int from = phase == Phase::forward ? edge.from : edge.to;
    const int to = phase == Phase::forward ? edge.to : edge.from;
    queue.name = fmt::format("{} to {}", names_[from], names_[to]);
    if (route == nullptr)
      return join(from, to, phase, machine_.stage_route(queue.name, edge.bytes, chip_of(from), chip_of(to)),
                  queue);
    const double links = route->alone / plan_.system().noc.link_bandwidth;
    RegionRoute slowest = *route;
    slowest.bandwidth = route->bandwidth * (1 / std::max(crowding(kind_of(from).forward(), links),
                                                         crowding(kind_of(to).forward(), links)));
    join(from, to, phase, on_chip(queue.name, edge.bytes, slowest), queue);
    if (!edge.exchanged) return;
    // The replicas are alike, so what comes from the others arrives when this one's tokens do.
    queue.name += ", all-to-all";
    join(from, to, phase, machine_.exchange_route(queue.name, edge.bytes, chip_of(from), plan_.expert_axis()),
         queue);
  }

  void add_routes() {
    const auto slot_of = [&](const KernelGraph::Edge& edge) { return graph_.kernels[edge.to].slot; };
    for (Count slot = 0; slot < plan_.settings.pp; ++slot) {
      const std::span edges(std::ranges::lower_bound(graph_.edges, slot, {}, slot_of),
                            std::ranges::upper_bound(graph_.edges, slot, {}, slot_of));
      std::vector<RegionFlow> flows;
      for (const KernelGraph::Edge& edge : edges) {
        if (graph_.kernels[edge.from].slot == slot)
          flows.push_back({region_of(edge.from), region_of(edge.to), edge.bytes});
      }
      const std::vector<RegionRoute> routes = route_regions(flows, plan_.system());
      const RegionRoute* next = routes.data();
      for (const KernelGraph::Edge& edge : edges) {
        const RegionRoute* route = graph_.kernels[edge.from].slot == slot ? next++ : nullptr;
        // A buffer is deep enough for the items that are on a longer way to the same kernel.
        const Queue queue{
            .capacity = lead_step_ * (graph_.kernels[edge.from].depth - graph_.kernels[edge.to].depth) + 1};
        connect(edge, Phase::forward, route, queue);
        if (trains_) connect(edge, Phase::backward, route, queue);
      }
    }
  }

  void connect_host() {
    const Block& block = plan_.graph.blocks.front();
    const Bytes bytes = block.tensors[block.input.value_or(0)].bytes();
    const auto inputs = static_cast<QueueId>(queues_.size());
    const Host& host = plan_.system().host;
    feeding_ = bytes * plan_.settings.replicas / host.input_rate;
    // The buffer covers what is on its way.
    queues_.push_back({"inputs from the host",
                       2 + std::min(static_cast<Count>(host.latency / feeding_), most_inputs_under_way)});
    move(0, Phase::forward).inputs.push_back(inputs);
    feed_ = program_.add(machine_.host_route("input", bytes).deliver(inputs).done());
    if (trains_) {
      results_ = static_cast<QueueId>(queues_.size());
      queues_.push_back({"results for the host"});
    }
    move(moves_.size() - 1, Phase::forward)
        .outputs.push_back(program_.add(machine_.host_route("output", bytes, true).deliver(results_).done()));

    if (trains_) lead_share_ = 0;
  }

  /// A decoded token returns to the first kernel before its sequence can go on.
  void circulate() {
    const auto last = static_cast<int>(moves_.size()) - 1;
    const Bytes tokens = size_of(plan_.slice.sequences, Format::fp32);
    const RegionRoute route =
        route_regions({{region_of(last), region_of(0), tokens}}, plan_.system()).front();
    connect({last, 0, tokens}, Phase::forward, plan_.settings.pp == 1 ? &route : nullptr,
            {.initial = plan_.items()});
  }

  /// The forward passes that a kernel runs before its first backward pass.
  Count lead_of(std::size_t kernel, Count items) const {
    return std::min(items - 1,
                    static_cast<Count>(lead_share_ * real(lead_step_ * graph_.kernels[kernel].depth)));
  }

  /// The stash lies in whatever memory the kernels leave free. Where that is too little for a full pipeline,
  /// fewer items are let in, and kernels wait.
  void choose_lead() {
    if (!trains_) return;
    const TierId tier = plan_.settings.place.activations;
    std::map<Count, Bytes> stash;
    const auto fits = [&] {
      stash.clear();
      for (std::size_t kernel = 0; kernel < moves_.size(); ++kernel) {
        stash[chip_of(kernel)] +=
            kind_of(kernel).stash * std::max(plan_.chunks, lead_of(kernel, plan_.items()) + 1);
      }
      std::map<Count, Bytes> used;
      for (const Resident& resident : program_.residents)
        used[resident.chip] += resident.tier == tier ? resident.bytes : Bytes();
      return std::ranges::all_of(stash, [&](const auto& chip) {
        return chip.second * plan_.settings.replicas + used[chip.first] <= plan_.system().capacity(tier);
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
      program_.residents.push_back({chip, tier, "stashed activations", bytes * plan_.settings.replicas});
  }

  RoutineId pipeline(Count items, Count rounds) {
    Routine routine{.name = "kernels", .axes = replica_axes(), .queues = queues_};
    for (std::size_t kernel = 0; kernel < moves_.size(); ++kernel) {
      Lane lane{names_[kernel], chip_of(kernel)};
      const bool hands_back = plan_.workload().decodes() && kernel + 1 == moves_.size();
      const auto forward = [&] { move(kernel, Phase::forward).add_to(lane); };
      const auto backward = [&] { move(kernel, Phase::backward).add_to(lane); };
      if (trains_) {
        const Count lead = lead_of(kernel, items);
        lane.repeat(lead, forward);
        lane.repeat(items - lead, [&] {
          forward();
          backward();
          if (streams_) move(kernel, Phase::update).add_to(lane);
        });
        lane.repeat(lead, backward);
      } else if (hands_back) {
        for (Count round = 0; round < rounds; ++round) {
          machine_.start_step(lane, items);
          lane.repeat(items, forward);
          if (round < 2) lane.mark();
        }
      } else {
        lane.repeat(rounds * items, forward);
      }
      routine.lanes.push_back(std::move(lane));
    }
    if (streams_) {
      Lane& host = routine.lanes.emplace_back(Lane{"host"});
      host.repeat(items, [&] {
        machine_.host_work(host, "prepare an input", feeding_);
        host.send(feed_, Until::posted);
        if (trains_) host.receive(results_);
      });
    }
    return program_.add(std::move(routine));
  }

  /// Replicas lie in strips side by side, and sum their gradients round a ring that returns across all of
  /// them.
  RoutineId sum_over_strips(Bytes gradients) {
    const Count replicas = plan_.settings.replicas;
    const Grid area = replica_area(plan_);
    const Bandwidth across = plan_.system().noc.link_bandwidth * area.y;
    Routine routine{.name = "all-reduce over replicas", .axes = replica_axes(), .queues = {{"gradients"}}};
    const TransferId piece = program_.add(on_chip("gradients between replicas", ceil_div(gradients, replicas),
                                                  {across, across, area.x * (replicas - 1)})
                                              .deliver(0, 1)
                                              .done());
    Lane& lane = routine.lanes.emplace_back(Lane{routine.name});
    lane.repeat(2 * (replicas - 1), [&] {
      lane.send(piece, Until::left);
      lane.receive(0);
    });
    return program_.add(std::move(routine));
  }

  RoutineId update() {
    Collectives collectives(machine_);
    Routine chips{.name = "weight update"};
    for (std::size_t kernel = 0; kernel < moves_.size();) {
      Lane chip{"weight update", chip_of(kernel)};
      Routine optimiser{.name = "optimiser", .axes = replica_axes()};
      Bytes gradients;
      Bytes of_experts;
      for (; kernel < moves_.size() && chip_of(kernel) == chip.chip; ++kernel) {
        const KernelKind& kind = kind_of(kernel);
        (kind.forward().experts > 0 && plan_.settings.ep > 1 ? of_experts : gradients) += kind.gradients;
        if (move(kernel, Phase::update).task != none)
          move(kernel, Phase::update).add_to(optimiser.lanes.emplace_back(Lane{names_[kernel]}));
      }
      if (plan_.settings.replicas > 1) chip.call(sum_over_strips(gradients + of_experts));
      collectives.run(chip, Collective::all_reduce, gradients, plan_.data_axis());
      if (of_experts)
        collectives.run(chip, Collective::all_reduce, of_experts, plan_.group_axis(), plan_.expert_axis());
      chip.call(program_.add(std::move(optimiser)));
      chips.lanes.push_back(std::move(chip));
    }
    return program_.add(std::move(chips));
  }

  static constexpr Count most_inputs_under_way = 64;

  Plan& plan_;
  Program& program_;
  Machine machine_;
  KernelGraph graph_;
  std::vector<std::array<Move, 3>> moves_;
  bool trains_;
  bool streams_;  ///< Each item comes from the host, returns to it, and in training is a step of its own.
  /// Two items for each kernel on the way hide the time on the routes, as a double buffer does.
  Count lead_step_;
  PeMarks dead_;
  PeMarks slow_;
  std::vector<std::string> names_;
  std::vector<Queue> queues_;
  std::map<std::tuple<int, Phase, Count, bool>, Task> tasks_;
  double lead_share_ = 1;
  TransferId feed_ = none;
  QueueId results_ = none;  ///< The host waits for the result of a training step before it starts the next.
  Seconds feeding_;
};

}  // namespace

void connect_kernels(Plan& plan) {
  Connector(plan).run();
}

}  // namespace dfsim::passes
