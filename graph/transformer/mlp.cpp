#include "graph/transformer/mlp.h"

#include <algorithm>
#include <cmath>

namespace dfsim {
namespace {

constexpr Count gated_flops = 5;

/// A mean that is whole but for rounding stays as it is.
Count rounded_up(double mean) {
  return static_cast<Count>(std::ceil(mean * (1 - 1e-12)));
}

/// Gives the last operator, built for one expert with all the rows, the weights and rows of each.
void spread_over(BlockBuilder& out, const ExpertLoad& load) {
  Op& op = out.last_op();
  op.experts = load.held;
  const Product shape = op.products[0];
  op.products.clear();
  for (const ExpertLoad::Set& set : load.sets) {
    Product& product = op.products.emplace_back(shape);
    product.batch = set.experts;
    product.m = set.rows;
  }
  for (Access& read : op.reads) {
    Tensor& tensor = out.block().tensors[read.tensor];
    if (tensor.role != Role::weight) continue;
    read.elements = static_cast<Wide>(std::round(real(tensor.elements) * load.touched));
    tensor.elements *= load.held;
    tensor.of_experts = true;
  }
}

struct MlpShape {
  std::string prefix;
  Count rows;
  Split by_neuron;
  const ExpertLoad* load = nullptr;
};

TensorId mlp(BlockBuilder& out, TensorId x, const Invocation& call, const MlpShape& shape) {
  const Model& model = call.model;
  const bool gated = model.mlp == Mlp::gated;
  const Count ffn = shape.by_neuron.parts[0].units;
  x = out.linear(
      shape.prefix + (gated ? "gate_up" : "up"), x,
      {.rows = shape.rows,
       .in = model.hidden,
       .out = (gated ? 2 : 1) * ffn,
       .format = shape.load != nullptr && call.formats.expert_weights ? *call.formats.expert_weights
                                                                      : call.formats.mlp_in_weights,
       .split = shape.by_neuron,
       .bias = model.mlp_bias});
  if (shape.load != nullptr) spread_over(out, *shape.load);
  x = out.elementwise(
      shape.prefix + "activation", {x},
      {.flops_per_element = gated ? gated_flops : gelu_flops, .elements = Wide{shape.rows} * ffn});
  out.last_op().rows = shape.rows;
  x = out.linear(
      shape.prefix + "down", x,
      {.rows = shape.rows,
       .in = ffn,
       .out = model.hidden,
       .format = shape.load != nullptr && call.formats.expert_weights ? *call.formats.expert_weights
                                                                      : call.formats.weights,
       .split = shape.by_neuron,
       .split_axis = Product::Axis::k,
       .bias = model.mlp_bias});
  if (shape.load != nullptr) spread_over(out, *shape.load);
  return x;
}

/// An MLP whose partial sums are left for `combine`, so that a layer's experts need one reduction.
TensorId partial_mlp(BlockBuilder& out, TensorId x, const Invocation& call, const MlpShape& shape) {
  const TensorId y = mlp(out, x, call, shape);
  out.block().tensors[y].split = Split::local();
  return y;
}

TensorId exchange(BlockBuilder& out, TensorId rows, ExpertSpread spread) {
  if (spread.replicas == 1) return rows;
  const std::string name = out.last_op().name + ".all-to-all";
  const TensorId arrived =
      out.elementwise(name, {rows}, {.kind = OpKind::collective, .flops_per_element = 0});
  out.last_op().collective = Collective::all_to_all;
  out.last_op().group = Group::experts;
  return arrived;
}

}  // namespace

ExpertLoad expert_load(const Experts& experts, Count tokens, Routing routing, ExpertSpread spread) {
  tokens *= spread.replicas;
  const Count held = ceil_div(experts.count, spread.ways);
  // The chances that a token picks the busiest expert, and that it picks a given other one.
  const double hot = std::min(routing.skew * real(experts.active) / real(experts.count), 1.0);
  const double other = (real(experts.active) - hot) / real(std::max<Count>(experts.count - 1, 1));
  const auto picked = [&](double chance) { return 1 - std::pow(1 - chance, real(tokens)); };

  ExpertLoad load{.held = held,
                  .rows = spread.ways == 1 ? tokens * experts.active
                                           : rounded_up(real(tokens) * (hot + real(held - 1) * other)),
                  .touched = picked(hot) + real(held - 1) * picked(other)};
  if (routing.even) load.touched = real(std::min(held, load.rows));
  const Count used = std::clamp(rounded_up(load.touched), Count{1}, std::min(held, load.rows));
  // Chips wait for one that has more than the mean.
  if (spread.ways > 1) load.touched = real(used);

  Count rows = load.rows;
  Count sharers = used;
  const Count busiest = std::min<Count>(std::llround(real(tokens) * hot), rows - (used - 1));
  if (used > 1 && busiest > ceil_div(rows, used)) {
    load.sets.push_back({1, busiest});
    rows -= busiest;
    --sharers;
  }
  if (rows % sharers != 0) load.sets.push_back({rows % sharers, rows / sharers + 1});
  load.sets.push_back({sharers - rows % sharers, rows / sharers});
  return load;
}

TensorId add_mlp(BlockBuilder& out, TensorId x, const Invocation& call) {
  return mlp(out, x, call, {"", call.rows(), {{{call.model.ffn}}}});
}

TensorId add_experts(BlockBuilder& out, TensorId x, const Invocation& call) {
  const Model& model = call.model;
  const Experts& experts = model.experts;
  const Count tokens = call.rows();
  const ExpertLoad load = expert_load(experts, tokens, call.routing, call.experts);
  const Wide routed = Wide{load.rows} * model.hidden;
  Block& block = out.block();

  std::vector<Access> results;
  if (experts.shared > 0) {
    results.push_back(
        block.whole(partial_mlp(out, x, call, {"shared.", tokens, {{{experts.shared * experts.ffn}}}})));
  }
  const TensorId scores = out.linear("router", x,
                                     {.rows = tokens,
                                      .in = model.hidden,
                                      .out = experts.count,
                                      .format = call.formats.weights,
                                      .bias = model.router_bias});
  const Access gates = block.whole(out.activation("gates", Wide{tokens} * experts.active));
  const Access choices = block.whole(block.add(
      {.name = "choices", .elements = gates.elements, .format = Format::fp32, .differentiable = false}));
  out.add({.name = "choose",
           .kind = OpKind::reduction,
           .elements = Wide{tokens} * experts.count,
           .flops_per_element = softmax_flops,
           .reads = {block.whole(scores)},
           .writes = {gates, choices}});

  TensorId rows = out.activation("dispatch", routed, Split::local());
  out.add({.name = "dispatch",
           .elements = routed,
           .reads = {block.whole(x), choices},
           .writes = {block.whole(rows)},
           .split = Split::local(),
           .saves = Saves::mask});
  rows = exchange(out, rows, call.experts);
  const Split by_neuron{{{experts.ffn}}, call.experts.ways / call.experts.replicas};
  rows = partial_mlp(out, rows, call, {"experts.", load.rows, by_neuron, &load});
  results.insert(results.begin(), {block.whole(exchange(out, rows, call.experts)), gates});

  const TensorId y = out.activation("combine", Wide{tokens} * model.hidden);
  out.add({.name = "combine",
           .elements = routed,
           .flops_per_element = 2,
           .reads = std::move(results),
           .writes = {block.whole(y)},
           .split = Split::local()});
  return y;
}

}  // namespace dfsim
