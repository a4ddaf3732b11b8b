#include "graph/ir/block_builder.h"

namespace dfsim {

BlockBuilder::BlockBuilder(std::string name, BlockKind kind, Format precision)
    : block_{.name = std::move(name), .kind = kind},
      precision_(precision),
      parameter_format_(precision),
      module_(block_.name) {}

TensorId BlockBuilder::input(Wide elements) {
  const TensorId tensor = activation("input", elements);
  block_.input = tensor;
  return tensor;
}

TensorId BlockBuilder::activation(const std::string& name, Wide elements, Split split) {
  return block_.add({.name = name, .elements = elements, .format = precision_, .split = std::move(split)});
}

TensorId BlockBuilder::weight(const std::string& name, Wide elements, Format format, Split split) {
  return block_.add({.name = name,
                     .elements = elements,
                     .format = format,
                     .role = Role::weight,
                     .split = std::move(split)});
}

void BlockBuilder::add(Op op) {
  op.module = module_;
  // A collective serves the operator before it, so that operators keep their numbers under any mapping.
  op.origin = block_.ops.empty() ? 0 : last_op().origin + (op.kind == OpKind::collective ? 0 : 1);
  block_.ops.push_back(std::move(op));
}

TensorId BlockBuilder::linear(const std::string& name, TensorId x, const Linear& shape) {
  const Split by_column = shape.split_axis == Product::Axis::n ? shape.split : Split{};
  const TensorId matrix = weight(name + ".weight", Wide{shape.in} * shape.out, shape.format, shape.split);
  block_.tensors[matrix].tied = shape.tied;
  const TensorId y = activation(name, Wide{shape.rows} * shape.out, by_column);
  Op op{.name = name,
        .kind = OpKind::matmul,
        .products = {{.m = shape.rows,
                      .k = shape.in,
                      .n = shape.out,
                      .split_axis = shape.split_axis,
                      .right = shape.format,
                      .right_is_stored = true,
                      .weighted = true}},
        .reads = {{x, Wide{shape.rows} * shape.in}, block_.whole(matrix)},
        .writes = {block_.whole(y)},
        .split = shape.split};
  // A bias is the accumulator's first value, so it costs bytes and no arithmetic.
  if (shape.bias)
    op.reads.push_back(block_.whole(weight(name + ".bias", shape.out, parameter_format_, by_column)));
  add(std::move(op));
  return y;
}

TensorId BlockBuilder::elementwise(const std::string& name, const std::vector<TensorId>& inputs,
                                   const Elementwise& work) {
  const Tensor first = block_.tensors[inputs.front()];
  const TensorId y = activation(name, work.elements == 0 ? first.elements : work.elements, first.split);
  Op op{.name = name,
        .kind = work.kind,
        .elements = block_.tensors[y].elements,
        .flops_per_element = work.flops_per_element,
        .writes = {block_.whole(y)},
        .split = first.split,
        .saves = work.saves};
  for (const TensorId input : inputs) op.reads.push_back(block_.whole(input));
  if (work.parameters > 0)
    op.reads.push_back(block_.whole(weight(name + ".weight", work.parameters, parameter_format_)));
  add(std::move(op));
  return y;
}

TensorId BlockBuilder::norm(const std::string& name, TensorId x, Norm kind, Count width, Wide elements) {
  constexpr std::array<Count, 3> weights_per_column{2, 1, 0};
  const TensorId y = elementwise(name, {x},
                                 {.kind = OpKind::reduction,
                                  .flops_per_element = norm_flops(kind),
                                  .elements = elements,
                                  .parameters = weights_per_column.at(index_of(kind)) * width});
  last_op().reads.front().elements = last_op().elements;
  last_op().rows = static_cast<Count>(last_op().elements / width);
  return y;
}

TensorId BlockBuilder::dropout(const std::string& name, TensorId x) {
  // Drawing a random bit, comparing it and scaling.
  const TensorId y = elementwise(name, {x}, {.flops_per_element = 3, .saves = Saves::mask});
  Tensor mask = block_.tensors[y];
  mask.name += ".mask";
  mask.format = Format::int8;
  mask.differentiable = false;
  last_op().writes.push_back(block_.whole(block_.add(std::move(mask))));
  return y;
}

Block BlockBuilder::finish(TensorId output) && {
  block_.output = output;
  return std::move(block_);
}

}  // namespace dfsim
