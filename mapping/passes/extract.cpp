#include "mapping/passes/extract.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace dfsim {
namespace {

bool has_weights(const Op& op) {
  return op.kind == OpKind::matmul && op.products[0].weighted && op.products[0].kv_heads == 0;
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

/// How often each tensor is read. The next block reads this one's results.
std::vector<int> count_reads(const Block& block) {
  std::vector<int> reads(block.tensors.size());
  for (const Op& op : block.ops) {
    for (const Access& read : op.reads) ++reads[read.tensor];
  }
  for (const std::optional<TensorId>& end : {block.output, block.input_gradient}) {
    if (end) ++reads[*end];
  }
  return reads;
}

/// Copies `ops` out of the block, whose tensors have that many `reads` in all.
Block copy_out(const Block& block, std::vector<Op> ops, const std::vector<int>& reads) {
  std::map<TensorId, int> reads_inside;
  for (const Op& op : ops) {
    for (const Access& read : op.reads) ++reads_inside[read.tensor];
  }
  Block part{.name = block.name, .kind = block.kind, .ops = std::move(ops)};
  std::map<TensorId, TensorId> ids;
  for (Op& op : part.ops) {
    for_each_access(op, [&](Access& access) {
      const auto [id, is_new] = ids.try_emplace(access.tensor);
      if (is_new) {
        id->second = part.add(block.tensors[access.tensor]);
        if (reads[access.tensor] > reads_inside[access.tensor]) part.tensors.back().escapes = true;
      }
      access.tensor = id->second;
    });
  }
  for (const auto end : {&Block::input, &Block::output, &Block::output_gradient, &Block::input_gradient}) {
    if (const auto id = ids.find((block.*end).value_or(none)); id != ids.end()) part.*end = id->second;
  }
  return part;
}

}  // namespace

Count cuttable_units(const Block& block, const Op& op) {
  if (has_weights(op)) return Product(op.products[0]).extent(cut_axis(op.products[0]));
  constexpr Count fine = 1 << 16;
  const bool stores =
      std::ranges::any_of(op.reads, [&](const Access& read) { return block.role(read) == Role::cache; });
  return stores || (op.kind == OpKind::matmul && op.products[0].weighted) || op.kind == OpKind::lookup ? fine
                                                                                                       : 1;
}

Wide part_of(Wide size, double from, double to) {
  if (from == 0 && to == 1) return size;
  const auto at = [&](double fraction) {
    return static_cast<Wide>(std::round(static_cast<long double>(size) * fraction));
  };
  return to == 1 ? size - at(from) : at(to) - at(from);
}

Op part_of(const Block& block, Op op, double from, double to) {
  if (from == 0 && to == 1) return op;
  const Access* whole = nullptr;
  if (has_weights(op)) {
    const Product::Axis axis = cut_axis(op.products[0]);
    for (Product& product : op.products) {
      Count& extent = product.extent(axis);
      extent = std::max<Count>(static_cast<Count>(part_of(extent, from, to)), 1);
    }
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

Extractor::Extractor(const Block& block) : block_(&block), reads_(count_reads(block)) {}

Block Extractor::operator()(std::size_t first, std::size_t last) const {
  const auto begin = block_->ops.begin();
  return copy_out(*block_, {begin + static_cast<Count>(first), begin + static_cast<Count>(last)}, reads_);
}

Block extract(const Block& block, std::size_t first, std::size_t last) {
  return Extractor(block)(first, last);
}

Block extract(const Graph& graph, const Segment& segment, Phase phase) {
  const Block& block = graph.blocks[segment.block];
  std::vector<Op> ops;
  for (const Op& op : block.ops) {
    const auto [from, to] = segment.part_of(op.origin);
    if (op.phase != phase || from == to) continue;
    // A tied table is updated where the embedding has it. A collective follows its operator's last part.
    if (phase == Phase::update && block.tensors[op.writes[0].tensor].tied) continue;
    if (op.kind == OpKind::collective && to < 1) continue;
    ops.push_back(op.kind == OpKind::collective ? op : part_of(block, op, from, to));
  }
  Block part = copy_out(block, std::move(ops), count_reads(block));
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
