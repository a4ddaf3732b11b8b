#include "graph/ir/graph.h"

#include <algorithm>
#include <map>
#include <utility>

namespace dfsim {

Wide Split::share(Wide size, Count ways) const {
  Wide all = 0;
  Wide fullest = 0;
  for (const Part& part : parts) {
    all += Wide{part.units} * part.width;
    fullest += Wide{ceil_div(part.units, ways / taken)} * part.width;
  }
  return all == 0 ? size : size / all * fullest + (size % all * fullest + all - 1) / all;
}

Count& Product::extent(Axis axis) {
  return *std::array{&m, &k, &n}.at(index_of(axis));
}

Count Op::experts_at_work() const {
  Count count = 0;
  for (const Product& set : products) count += experts > 0 ? set.batch : 0;
  return count;
}

Flops Op::model_flops() const {
  Flops sum;
  for (const Product& product : products) {
    if (product.counted) sum += product.flops();
  }
  return sum;
}

TensorId Block::add(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(tensors.size()) - 1;
}

int Block::origins() const {
  return ops.empty() ? 0 : std::ranges::max_element(ops, {}, &Op::origin)->origin + 1;
}

void Graph::append(Block block, Count repeat) {
  runs.push_back({static_cast<int>(blocks.size()), repeat});
  blocks.push_back(std::move(block));
}

std::vector<Count> Graph::instances() const {
  std::vector<Count> counts(blocks.size());
  for (const Run& run : runs) counts[run.block] += run.repeat;
  return counts;
}

Count Graph::layers() const {
  return total([](const Block& block) { return Count{block.kind == BlockKind::layer ? 1 : 0}; });
}

Count Graph::origins() const {
  return total([](const Block& block) { return Count{block.origins()}; });
}

Flops Graph::model_flops() const {
  return total([](const Block& block) {
    Flops sum;
    for (const Op& op : block.ops) sum += op.model_flops();
    return sum;
  });
}

Wide Graph::parameters() const {
  return total([](const Block& block) {
    Wide sum = 0;
    for (const Tensor& tensor : block.tensors)
      sum += tensor.role == Role::weight && !tensor.tied ? tensor.elements : 0;
    return sum;
  });
}

void narrow(Block& block, const std::function<bool(const Op&)>& wanted) {
  std::erase_if(block.ops, std::not_fn(wanted));
  const std::vector<Tensor> all = std::exchange(block.tensors, {});
  std::map<TensorId, TensorId> ids;
  int origin = -1;
  for (Op& op : block.ops) {
    op.origin = origin += op.kind == OpKind::collective ? 0 : 1;
    for (auto* accesses : {&op.reads, &op.writes}) {
      for (Access& access : *accesses) {
        const auto [id, is_new] = ids.try_emplace(access.tensor);
        if (is_new) id->second = block.add(all[access.tensor]);
        access.tensor = id->second;
      }
    }
  }
  block.input = block.ops.front().reads.front().tensor;
  block.output = block.ops.back().writes.front().tensor;
}

Bytes bytes_of(const Block& block, Role role) {
  Bytes sum;
  for (const Tensor& tensor : block.tensors) {
    if (tensor.role == role && !tensor.tied) sum += tensor.bytes();
  }
  return sum;
}

}  // namespace dfsim
