#include "graph/import/user_ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <boost/property_map/vector_property_map.hpp>

#include "base/text.h"
#include "graph/ir/block_builder.h"

namespace dfsim {
namespace {

enum class Kind : std::uint8_t { matmul, conv, attention, lookup, add, pointwise, reduction };
constexpr auto names(Kind /*tag*/) {
  return name_list("matmul", "conv", "attention", "lookup", "add", "pointwise", "reduction");
}

class OperatorReader {
 public:
  OperatorReader(Op& op, Reader& in, const Block& block, const std::vector<Shape>& shapes)
      : op_(op), in_(in), block_(block), shapes_(shapes) {}

  Shape run() {
    switch (in_.choice<Kind>("kind")) {
      case Kind::matmul:
        return matmul();
      case Kind::conv:
        return conv();
      case Kind::attention:
        return attention();
      case Kind::lookup:
        return lookup();
      case Kind::add:
        return elementwise(OpKind::add, std::max<Count>(std::ssize(op_.reads) - 1, 1));
      case Kind::pointwise:
        return elementwise(OpKind::pointwise, in_.count_or("flops", 1));
      default:
        return elementwise(OpKind::reduction, in_.count_or("flops", softmax_flops));
    }
  }

 private:
  const Shape& shape(std::size_t read) const { return shapes_[op_.reads[read].tensor]; }
  const Tensor& tensor(std::size_t read) const { return block_.tensors[op_.reads[read].tensor]; }
  bool is_weight(std::size_t read) const { return tensor(read).role == Role::weight; }

  void expect(bool holds, std::string_view what) const {
    if (holds) return;
    std::vector<std::string> found;
    for (std::size_t read = 0; read < op_.reads.size(); ++read)
      found.push_back(
          fmt::format("{}{} {}", is_weight(read) ? "weight " : "", tensor(read).name, to_text(shape(read))));
    in_.entry("reads").reject(fmt::format("expected {}; found {}", what, fmt::join(found, ", ")));
  }

  /// An activation, a second operand, and perhaps a bias.
  bool has_two_operands() const {
    const std::size_t reads = op_.reads.size();
    return (reads == 2 || (reads == 3 && is_weight(2))) && tensor(0).role == Role::activation;
  }

  void add_product(Count batch, Wide rows, Count k, Count n) {
    op_.kind = OpKind::matmul;
    op_.products.push_back({.batch = batch,
                            .m = static_cast<Count>(rows),
                            .k = k,
                            .n = n,
                            .right = tensor(1).format,
                            .right_is_stored = tensor(1).role != Role::activation,
                            .weighted = is_weight(1)});
  }

  Shape matmul() {
    const bool transposed = in_.flag("transpose");
    const char* form = transposed ? "an activation [..., k], then [..., n, k], and perhaps a bias"
                                  : "an activation [..., k], then [..., k, n], and perhaps a bias";
    expect(has_two_operands() && shape(1).size() >= 2, form);
    const Count k = shape(1).end()[transposed ? -1 : -2];
    const Count n = shape(1).end()[transposed ? -2 : -1];
    const auto batch = static_cast<Count>(elements_of(shape(1)) / k / n);
    const Wide rows = elements_of(shape(0)) / k;
    expect(shape(0).back() == k && rows % batch == 0, form);
    add_product(batch, rows / batch, k, n);
    Shape result = shape(0);
    result.back() = n;
    return result;
  }

  /// The input is padded so that only the stride shrinks it. Fewer channels in the filter make groups.
  Shape conv() {
    const char* form =
        "an activation [height, width, channels], then a weight [height, width, channels / groups, filters], "
        "and perhaps a bias";
    expect(
        has_two_operands() && is_weight(1) && shape(0).size() >= 2 && shape(1).size() == shape(0).size() + 1,
        form);
    const Count filters = shape(1).back();
    const Count channels = shape(1).end()[-2];
    expect(shape(0).back() % channels == 0 && filters % (shape(0).back() / channels) == 0, form);
    const Count groups = shape(0).back() / channels;
    Shape result = shape(0);
    for (Count& extent : result) extent = ceil_div(extent, in_.count("stride"));
    result.back() = filters;
    add_product(groups, elements_of(result) / filters, static_cast<Count>(elements_of(shape(1)) / filters),
                filters / groups);
    op_.products[0].convolves = true;
    return result;
  }

  Shape attention() {
    const Count heads = in_.count("heads");
    const std::string form = fmt::format(
        "queries [tokens, {} heads x width], then keys and values [context, KV heads x width]", heads);
    const auto is_matrix = [&](std::size_t read) { return shape(read).size() == 2 && !is_weight(read); };
    expect(op_.reads.size() == 3 && is_matrix(0) && is_matrix(1) && is_matrix(2) &&
               shape(0)[1] % heads == 0 && tensor(0).role == Role::activation,
           form);
    const Count width = shape(0)[1] / heads;
    const Count kv_heads = shape(1)[1] / width;
    expect(shape(1)[1] % width == 0 && heads % kv_heads == 0 && shape(2)[1] % kv_heads == 0 &&
               shape(1)[0] == shape(2)[0],
           form);
    const Count tokens = shape(0)[0];
    const Count context = shape(1)[0];
    const Count value_width = shape(2)[1] / kv_heads;
    // The queries are the last tokens of the context.
    const double executed =
        in_.flag("causal") ? 1 - real(std::min(tokens, context) - 1) / real(2 * context) : 1;
    add_product(kv_heads, Wide{tokens} * (heads / kv_heads), width, context);
    add_product(kv_heads, Wide{tokens} * (heads / kv_heads), context, value_width);
    for (Product& product : op_.products) {
      product.executed = executed;
      product.split_axis = Product::Axis::m;
    }
    op_.kind = OpKind::attention;
    op_.attention_core = true;
    op_.elements = static_cast<Wide>(real(tokens) * real(heads) * real(context) * executed);
    op_.flops_per_element = softmax_flops;
    return {tokens, heads * value_width};
  }

  Shape lookup() {
    expect(
        op_.reads.size() == 2 && tensor(0).role == Role::activation && is_weight(1) && shape(1).size() == 2,
        "indices, then a weight [rows, width]");
    Shape result = shape(0);
    result.push_back(shape(1)[1]);
    op_.kind = OpKind::lookup;
    op_.reads[1].elements = std::min(op_.reads[1].elements, elements_of(result));
    return result;
  }

  Shape elementwise(OpKind kind, Count flops) {
    expect(tensor(0).role == Role::activation, "an activation first");
    op_.kind = kind;
    op_.flops_per_element = flops;
    std::size_t largest = 0;
    for (std::size_t read = 1; read < op_.reads.size(); ++read) {
      if (tensor(read).elements > tensor(largest).elements) largest = read;
    }
    op_.elements = tensor(largest).elements;
    return shape(largest);
  }

  Op& op_;
  Reader& in_;
  const Block& block_;
  const std::vector<Shape>& shapes_;
};

bool has_matrix(const Op& op) {
  return op.kind == OpKind::matmul && op.products[0].weighted && op.products[0].batch == 1;
}

/// Whether each chip can run it on its own columns.
bool passes_columns(const Block& block, const Op& op) {
  const auto is_alike = [&](const Access& read) {
    return block.role(read) == Role::weight || read.elements >= op.writes[0].elements;
  };
  return op.kind == OpKind::attention || ((op.kind == OpKind::pointwise || op.kind == OpKind::add) &&
                                          std::ranges::all_of(op.reads, is_alike));
}

/// Which tensors are divided by columns.
std::vector<bool> by_columns(const Block& block) {
  using ByTensor = boost::vector_property_map<TensorId>;
  boost::disjoint_sets<ByTensor, ByTensor> linked{ByTensor(), ByTensor()};
  for (TensorId tensor = 0; tensor < std::ssize(block.tensors); ++tensor) linked.make_set(tensor);
  for (const Op& op : block.ops) {
    for (const Access& read : op.reads) {
      if (passes_columns(block, op) && block.role(read) != Role::weight)
        linked.union_set(read.tensor, op.writes[0].tensor);
    }
  }
  const auto set_of = [&](TensorId tensor) { return linked.find_set(tensor); };
  std::vector<bool> stays_whole(block.tensors.size());
  std::vector<bool> written(block.tensors.size());
  for (const Op& op : block.ops) {
    const TensorId result = op.writes[0].tensor;
    written[result] = true;
    if (result == block.output) stays_whole[set_of(result)] = true;
    for (const Access& read : op.reads) {
      const bool is_input = block.role(read) == Role::activation && !written[read.tensor];
      if (is_input || (!has_matrix(op) && !passes_columns(block, op)))
        stays_whole[set_of(read.tensor)] = true;
    }
    if (!has_matrix(op) && !passes_columns(block, op)) stays_whole[set_of(result)] = true;
  }
  // What passes between modules is whole, so that each can be sharded by itself.
  std::vector<const std::string*> module(block.tensors.size());
  for (const Op& op : block.ops) {
    for (const auto* accesses : {&op.reads, &op.writes}) {
      for (const Access& access : *accesses) {
        const std::string*& first = module[set_of(access.tensor)];
        if (first == nullptr) first = &op.module;
        if (*first != op.module) stays_whole[set_of(access.tensor)] = true;
      }
    }
  }
  // No product has both its operand and its result divided.
  for (const Op& op : block.ops) {
    if (has_matrix(op) && !stays_whole[set_of(op.reads[0].tensor)])
      stays_whole[set_of(op.writes[0].tensor)] = true;
  }
  std::vector<bool> divided(block.tensors.size());
  for (TensorId id = 0; id < std::ssize(divided); ++id)
    divided[id] = block.tensors[id].role != Role::weight && !stays_whole[set_of(id)];
  return divided;
}

}  // namespace

Wide elements_of(const Shape& shape) {
  Wide elements = 1;
  for (const Count extent : shape) elements *= extent;
  return elements;
}

std::string to_text(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

const std::vector<KeySpec>& operator_keys() {
  using namespace types;
  static const std::vector<KeySpec> keys{
      {"kind", choice<Kind>(), "", "What the operator does"},
      {"reads", list(), "", "The tensors that it reads"},
      {"writes", text(), "", "The tensor that it writes; by default one of its own name"},
      {"module", text(), "", "The part of the block that it is fused into"},
      {"flops", count(1e6).or_zero(), "", "Arithmetic an element"},
      {"transpose", flag(), "false", "The second operand is [n, k]"},
      {"stride", count(1024), "1", "The step of a convolution"},
      {"heads", count(1 << 14), "1", "Query heads"},
      {"causal", flag(), "false", "A token sees no later one"}};
  return keys;
}

Shape describe_operator(Op& op, Reader& in, const Block& block, const std::vector<Shape>& shapes) {
  return OperatorReader(op, in, block, shapes).run();
}

void choose_splits(Block& block, const std::vector<Shape>& shapes) {
  const std::vector<bool> divided = by_columns(block);
  const auto split_of = [&](const Access& access) -> Split& { return block.tensors[access.tensor].split; };
  for (std::size_t id = 0; id < divided.size(); ++id) {
    if (divided[id]) block.tensors[id].split = {{{shapes[id].back()}}};
  }
  for (Op& op : block.ops) {
    if (op.kind != OpKind::attention || !divided[op.writes[0].tensor]) continue;
    const Count kv_heads = op.products[0].kv_heads = op.products[1].kv_heads = op.products[0].batch;
    split_of(op.reads[1]) = split_of(op.reads[2]) = {{{kv_heads}}};
    split_of(op.reads[0]) = split_of(op.writes[0]) = {{{shapes[op.reads[0].tensor][1] / op.products[0].k}}};
  }
  for (Op& op : block.ops) {
    op.split = split_of(op.writes[0]);
    if (op.kind == OpKind::lookup) split_of(op.reads[1]) = op.split = {{{shapes[op.reads[1].tensor][0]}}};
    if (!has_matrix(op)) continue;
    if (op.split) {
      split_of(op.reads.back()) = op.split;
    } else {
      op.products[0].split_axis = Product::Axis::k;
      op.split = split_of(op.reads[0]) ? split_of(op.reads[0]) : Split{{{op.products[0].k}}};
    }
    split_of(op.reads[1]) = op.split;
  }
}

}  // namespace dfsim
