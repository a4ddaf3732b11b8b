#include "mapping/passes/extract.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dfsim {
namespace {

bool has_weights(const Op& op) {
  return op.kind == OpKind::matmul && op.products[0].weighted;
}

/// The longer side of the weight matrix, or of its gradient.
Product::Axis cut_axis(const Product& product) {
  const Product::Axis other = product.right_is_stored ? Product::Axis::k : Product::Axis::m;
  return product.n >= Product(product).extent(other) ? Product::Axis::n : other;
}

template <class Visit>
void for_each_access(Op& op, const Visit& visit) {
  std::ranges::for_each(op.reads, visit);
  std::ranges::for_each(op.writes, visit);
}

/// Copies `ops` out of the block, where `chosen` marks them.
Block copy_out(const Block& block, std::vector<Op> ops, const std::vector<bool>& chosen) {
  std::vector<bool> needed(block.tensors.size());
  for (std::size_t op = 0; op < block.ops.size(); ++op) {
    for (const Access& read : block.ops[op].reads) needed[read.tensor] = needed[read.tensor] || !chosen[op];
  }
  for (const std::optional<TensorId>& end : {block.output, block.input_gradient}) {
    if (end) needed[*end] = true;
  }
  Block part{.name = block.name, .kind = block.kind, .ops = std::move(ops)};
  std::vector<std::optional<TensorId>> ids(block.tensors.size());
  for (Op& op : part.ops) {
    for_each_access(op, [&](Access& access) {
      std::optional<TensorId>& id = ids[access.tensor];
      if (!id) id = part.add(block.tensors[access.tensor]);
      part.tensors[*id].escapes = part.tensors[*id].escapes || needed[access.tensor];
      access.tensor = *id;
    });
  }
  for (const auto end : {&Block::input, &Block::output, &Block::output_gradient, &Block::input_gradient}) {
    if (const std::optional<TensorId>& id = block.*end) part.*end = ids[*id];
  }
  return part;
}

}  // namespace

Count cuttable_units(const Block& block, const Op& op) {
  if (has_weights(op)) return Product(op.products[0]).extent(cut_axis(op.products[0]));
  constexpr Count fine = 1 << 16;
  const bool stores =
      std::ranges::any_of(op.reads, [&](const Access& read) { return block.role(read) == Role::cache; });
  return stores || op.kind == OpKind::lookup ? fine : 1;
}

Wide part_of(Wide size, double from, double to) {
  const auto at = [&](double fraction) {
    return static_cast<Wide>(std::round(static_cast<long double>(size) * fraction));
  };
  return to == 1 ? size - at(from) : at(to) - at(from);
}

Op part_of(const Block& block, Op op, double from, double to) {
  if (from == 0 && to == 1) return op;
  const Access* whole = nullptr;
  if (has_weights(op)) {
    Count& extent = op.products[0].extent(cut_axis(op.products[0]));
    extent = std::max<Count>(static_cast<Count>(part_of(extent, from, to)), 1);
    // The activation on the matrix's shorter side is needed whole by every part.
    for_each_access(op, [&](Access& access) {
      if (block.role(access) == Role::activation && (whole == nullptr || access.elements < whole->elements))
        whole = &access;
    });
  } else {
    op.share *= to - from;
  }
  for_each_access(op, [&](Access& access) {
    if (&access != whole) access.elements = part_of(access.elements, from, to);
  });
  return op;
}

Block extract(const Block& block, std::size_t first, std::size_t last) {
  std::vector<bool> chosen(block.ops.size());
  for (std::size_t op = first; op < last; ++op) chosen[op] = true;
  const auto begin = block.ops.begin();
  return copy_out(block, {begin + static_cast<Count>(first), begin + static_cast<Count>(last)}, chosen);
}

Block extract(const Graph& graph, const Segment& segment, Phase phase) {
  const Block& block = graph.blocks[segment.block];
  std::vector<bool> chosen(block.ops.size());
  std::vector<Op> ops;
  for (std::size_t index = 0; index < block.ops.size(); ++index) {
    const Op& op = block.ops[index];
    const auto [from, to] = segment.part_of(op.origin);
    if (op.phase != phase || from == to) continue;
    // A tied table is updated where the embedding has it. A collective follows its operator's last part.
    if (phase == Phase::update && block.tensors[op.writes[0].tensor].tied) continue;
    if (op.kind == OpKind::collective && to < 1) continue;
    chosen[index] = true;
    ops.push_back(op.kind == OpKind::collective ? op : part_of(block, op, from, to));
  }
  Block part = copy_out(block, std::move(ops), chosen);
  if (phase == Phase::forward) {
    part.output_gradient = part.input_gradient = std::nullopt;
  } else {
    part.input = std::exchange(part.output_gradient, std::nullopt);
    part.output = std::exchange(part.input_gradient, std::nullopt);
  }
  return part;
}

void concatenate(Block& first, const Block& second) {
  const auto offset = static_cast<TensorId>(first.tensors.size());
  const std::optional<TensorId> joint = first.output;
  first.tensors.insert(first.tensors.end(), second.tensors.begin(), second.tensors.end());
  for (Op op : second.ops) {
    op.name = second.name + "." + op.name;
    for_each_access(op, [&](Access& access) {
      access.tensor = joint && access.tensor == second.input ? *joint : access.tensor + offset;
    });
    first.ops.push_back(std::move(op));
  }
  first.output = second.output ? std::optional(*second.output + offset) : std::nullopt;
}

}  // namespace dfsim
