#include "mapping/passes/more_axes.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace dfsim {
namespace {

/// A collective that serves `user`. It works on a buffer of its own, beside the tensor that it is about.
Op collective_for(Block& block, const Op& user, Collective kind, Group group, Access about, Wide elements) {
  const std::string name = user.name + "." + std::string(name_of(kind));
  const TensorId buffer = block.add({.name = name,
                                     .elements = elements,
                                     .format = block.tensors[about.tensor].format,
                                     .split = Split::local()});
  return {.name = name,
          .module = user.module,
          .kind = OpKind::collective,
          .phase = user.phase,
          .elements = elements,
          .reads = {about},
          .writes = {block.whole(buffer)},
          .collective = kind,
          .group = group,
          .origin = user.origin};
}

/// The elements of those activations that each chip has a part of.
Wide split_activations(const Block& block, const std::vector<Access>& accesses) {
  Wide sum = 0;
  for (const Access& access : accesses) {
    const Tensor& tensor = block.tensors[access.tensor];
    const bool is_split = tensor.split && tensor.split.parts.front().units > 1;
    sum += tensor.role == Role::activation && is_split ? access.elements : 0;
  }
  return sum;
}

}  // namespace

void divide_hidden_width(Block& block, const Mapping& mapping) {
  const Count ways = mapping.settings.tp_hidden;
  if (const Model& model = *mapping.workload().model(); model.experts || model.latent) {
    throw KeyError("mapping.tp_hidden", std::to_string(ways),
                   "the matrices of experts and of latent attention are cut one way only");
  }
  if (block.kind == BlockKind::embedding) return;
  for (Op& op : std::exchange(block.ops, {})) {
    if (op.kind == OpKind::collective) {
      op.group = Group::heads;
      op.elements = ceil_div(op.elements, ways);
    }
    if (op.kind != OpKind::matmul || !op.products[0].weighted || !op.split) {
      block.ops.push_back(std::move(op));
      continue;
    }
    // The tokens are the rows, except in a weight's gradient, which sums over them.
    Product& product = op.products[0];
    const Product::Axis other = product.right_is_stored ? Product::Axis::k : Product::Axis::m;
    Count& hidden = product.extent(product.split_axis == Product::Axis::n ? other : Product::Axis::n);
    hidden = ceil_div(hidden, ways);
    product.extent(product.split_axis) *= ways;
    const Wide gathered = product.right_is_stored ? split_activations(block, op.reads) * ways : 0;
    const Wide summed = split_activations(block, op.writes) * ways;
    if (gathered > 0)
      block.ops.push_back(
          collective_for(block, op, Collective::all_gather, Group::hidden, op.reads[0], gathered));
    block.ops.push_back(op);
    if (summed > 0)
      block.ops.push_back(
          collective_for(block, op, Collective::reduce_scatter, Group::hidden, op.writes[0], summed));
  }
}

void share_context(Block& block, Count ways) {
  for (const Op& op : std::exchange(block.ops, {})) {
    // A head has keys or values for each position of the context, which are the right operand of a product.
    Wide context = 0;
    Wide decoded = 0;
    const bool is_gradient = op.name.ends_with(".d") || op.name.ends_with(".d_right");
    for (std::size_t index = 0; index < op.products.size() && op.attention_core; ++index) {
      const Product& product = op.products[index];
      if (product.weighted) continue;
      const bool mixes = op.kind == OpKind::attention ? index % 2 == 1 : op.name == "attention";
      if (product.right_is_stored && mixes) decoded += Wide{product.batch} * product.m * product.n;
      // A gradient's products are those of the recomputed scores, and then two for each forward one.
      const bool counts = op.kind != OpKind::attention || !is_gradient || index == 1 || index == 3;
      const Count rows = op.name.ends_with(".d_right") ? product.m : product.k;
      if (!product.right_is_stored && counts) context += Wide{product.batch} * rows * product.n;
    }
    context = ceil_div(context, ways) * ways;
    const auto add = [&](Collective kind, Access about, Wide elements) {
      if (elements > 0) block.ops.push_back(collective_for(block, op, kind, Group::context, about, elements));
    };
    if (context > 0 && !op.name.ends_with(".d_right")) add(Collective::all_gather, op.reads[0], context);
    block.ops.push_back(op);
    if (is_gradient && !op.writes.empty()) add(Collective::reduce_scatter, op.writes[0], context);
    if (decoded > 0) add(Collective::all_reduce, op.writes[0], decoded);
  }
}

}  // namespace dfsim
