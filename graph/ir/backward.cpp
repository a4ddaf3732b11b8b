#include "graph/ir/backward.h"

#include <algorithm>
#include <map>

namespace dfsim {
namespace {

using Axis = Product::Axis;

/// Of C = A B, the product dA = dC B^T.
Product left_gradient(Product product) {
  std::swap(product.k, product.n);
  constexpr std::array axes{Axis::m, Axis::n, Axis::k};
  product.split_axis = axes.at(index_of(product.split_axis));
  return product;
}

/// Of C = A B, the product dB = A^T dC.
Product right_gradient(Product product, Format precision) {
  std::swap(product.m, product.k);
  constexpr std::array axes{Axis::k, Axis::m, Axis::n};
  product.split_axis = axes.at(index_of(product.split_axis));
  product.right = precision;
  product.right_is_stored = false;
  return product;
}

class Differentiator {
 public:
  Differentiator(Block& block, Format accumulate) : block_(block), accumulate_(accumulate) {}

  void run() {
    block_.output_gradient = gradients_[block_.output.value()] = gradient_tensor(block_.output.value());
    for (std::size_t index = block_.ops.size(); index-- > 0;) differentiate(Op(block_.ops[index]));
    if (block_.input) block_.input_gradient = gradients_.at(*block_.input);
  }

 private:
  TensorId gradient_tensor(TensorId of) {
    Tensor tensor = block_.tensors[of];
    tensor.name = "d_" + tensor.name;
    if (tensor.role == Role::weight) {
      tensor.role = Role::gradient;
      tensor.format = accumulate_;
    }
    return block_.add(std::move(tensor));
  }

  Op start(const Op& forward, const std::string& suffix) const {
    Op op = forward;
    op.name += suffix;
    op.phase = Phase::backward;
    op.reads.clear();
    op.writes.clear();
    for (const Access& write : forward.writes) {
      if (gradients_.contains(write.tensor))
        op.reads.push_back({gradients_.at(write.tensor), write.elements});
    }
    return op;
  }

  /// Makes `op` write the gradients of `inputs`, and appends it.
  void finish(Op op, const std::vector<Access>& inputs) {
    std::vector<std::pair<TensorId, TensorId>> written;
    for (const Access& input : inputs) {
      if (!block_.tensors[input.tensor].differentiable) continue;
      const Access gradient{gradient_tensor(input.tensor), input.elements};
      op.writes.push_back(gradient);
      if (block_.role(input) == Role::weight) {
        op.reads.push_back(gradient);
      } else {
        written.emplace_back(input.tensor, gradient.tensor);
      }
    }
    block_.ops.push_back(op);
    for (const auto& [input, gradient] : written) contribute(op, input, gradient);
  }

  /// A tensor that is used twice gets the sum of both gradients.
  void contribute(const Op& user, TensorId tensor, TensorId gradient) {
    const auto [earlier, first] = gradients_.try_emplace(tensor, gradient);
    if (first) return;
    const Access total = block_.whole(gradient_tensor(tensor));
    block_.ops.push_back({.name = block_.tensors[total.tensor].name + ".sum",
                          .module = user.module,
                          .kind = OpKind::add,
                          .phase = Phase::backward,
                          .elements = total.elements,
                          .flops_per_element = 1,
                          .reads = {block_.whole(earlier->second), block_.whole(gradient)},
                          .writes = {total},
                          .split = block_.tensors[tensor].split,
                          .origin = user.origin});
    earlier->second = total.tensor;
  }

  void differentiate(const Op& forward) {
    switch (forward.kind) {
      case OpKind::matmul:
        return matmul(forward);
      case OpKind::attention:
        return attention(forward);
      case OpKind::add:
        return add(forward);
      case OpKind::collective:
        return finish(start(forward, ".d"), forward.reads);
      default:
        return elementwise(forward);
    }
  }

  void matmul(const Op& forward) {
    const Access left = forward.reads[0];
    Op to_left = start(forward, ".d_input");
    for (Product& product : to_left.products) product = left_gradient(product);
    to_left.reads.push_back(forward.reads[1]);
    finish(std::move(to_left), {left});

    Op to_right = start(forward, forward.products[0].weighted ? ".d_weight" : ".d_right");
    for (Product& product : to_right.products)
      product = right_gradient(product, block_.tensors[left.tensor].format);
    to_right.reads.push_back(left);
    finish(std::move(to_right), {forward.reads.begin() + 1, forward.reads.end()});
  }

  /// Fused attention keeps no scores, so its gradient computes them again.
  void attention(const Op& forward) {
    Op op = start(forward, ".d");
    op.products = {forward.products[0]};
    op.products[0].counted = false;
    for (const Product& product : forward.products) {
      op.products.push_back(left_gradient(product));
      op.products.push_back(right_gradient(product, product.right));
    }
    op.flops_per_element *= 2;
    op.reads.insert(op.reads.end(), forward.reads.begin(), forward.reads.end());
    op.reads.push_back(forward.writes[0]);
    finish(std::move(op), forward.reads);
  }

  /// A sum hands its gradient on unchanged.
  void add(const Op& forward) {
    for (const Access& input : forward.reads) {
      if (block_.role(input) == Role::weight) {
        finish(start(forward, ".d_weight"), {input});
      } else {
        contribute(forward, input.tensor, gradients_.at(forward.writes[0].tensor));
      }
    }
  }

  void elementwise(const Op& forward) {
    Op op = start(forward, ".d");
    if (forward.saves == Saves::mask) {
      std::ranges::copy_if(forward.writes, std::back_inserter(op.reads),
                           [&](const Access& write) { return !block_.tensors[write.tensor].differentiable; });
    } else if (forward.saves == Saves::output) {
      op.reads.push_back(forward.writes[0]);
    } else if (forward.kind == OpKind::lookup) {
      op.reads.push_back(forward.reads[0]);
    } else {
      op.reads.insert(op.reads.end(), forward.reads.begin(), forward.reads.end());
      op.flops_per_element *= 2;
    }
    finish(std::move(op), forward.reads);
  }

  Block& block_;
  Format accumulate_;
  std::map<TensorId, TensorId> gradients_;
};

}  // namespace

void derive_backward(Block& block, Format accumulate) {
  Differentiator(block, accumulate).run();
}

void add_recomputation(Block& block, Recompute recompute) {
  if (recompute == Recompute::none) return;
  const auto repeated = [&](const Op& op) { return recompute == Recompute::full || op.attention_core; };
  std::map<TensorId, TensorId> copies;
  const auto read_copies = [&](Op& op) {
    for (Access& read : op.reads) {
      if (copies.contains(read.tensor)) read.tensor = copies.at(read.tensor);
    }
  };
  std::vector<Op> again;
  for (Op op : block.ops) {
    if (op.phase != Phase::forward || !repeated(op)) continue;
    read_copies(op);
    for (Access& write : op.writes) {
      const TensorId copy = block.add(block.tensors[write.tensor]);
      write.tensor = copies[write.tensor] = copy;
    }
    for (Product& product : op.products) product.counted = false;
    op.name += ".again";
    op.phase = Phase::backward;
    again.push_back(std::move(op));
  }
  const auto first = std::ranges::find_if(
      block.ops, [&](const Op& op) { return op.phase == Phase::backward && repeated(op); });
  std::for_each(first, block.ops.end(), read_copies);
  block.ops.insert(first, again.begin(), again.end());
}

void add_update(Block& block, Optimizer optimizer, Format master_weights) {
  constexpr std::array<Count, 3> flops_per_weight{12, 16, 2};
  const Count moments = optimizer == Optimizer::sgd ? 0 : 2;
  std::map<std::string, TensorId> gradients;
  for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
    if (block.tensors[id].role == Role::gradient) gradients[block.tensors[id].name] = id;
  }
  for (const Op& forward : std::vector(block.ops)) {
    if (forward.phase != Phase::forward) break;
    Op op{.name = forward.name + ".update",
          .module = forward.module,
          .phase = Phase::update,
          .flops_per_element = flops_per_weight.at(index_of(optimizer)),
          .split = forward.split,
          .origin = forward.origin,
          .experts = forward.experts};
    for (const Access& read : forward.reads) {
      const Tensor weight = block.tensors[read.tensor];
      if (weight.role != Role::weight) continue;
      const auto keep = [&](const char* name, Count copies, Format format) {
        const Access state = block.whole(block.add({.name = weight.name + name,
                                                    .elements = weight.elements * copies,
                                                    .format = format,
                                                    .role = Role::optimizer,
                                                    .split = weight.split,
                                                    .differentiable = false,
                                                    .tied = weight.tied,
                                                    .of_experts = weight.of_experts}));
        op.reads.push_back(state);
        op.writes.push_back(state);
      };
      op.elements += weight.elements;
      op.reads.push_back(block.whole(gradients.at("d_" + weight.name)));
      op.writes.push_back(block.whole(read.tensor));
      if (is_wider(master_weights, weight.format)) {
        keep(".master", 1, master_weights);
      } else {
        op.reads.push_back(block.whole(read.tensor));
      }
      if (moments > 0) keep(".moments", moments, Format::fp32);
    }
    if (op.elements > 0) block.ops.push_back(std::move(op));
  }
}

std::vector<TensorId> stashed_tensors(const Block& block) {
  std::vector<bool> from_forward(block.tensors.size());
  std::vector<TensorId> stashed;
  for (const Op& op : block.ops) {
    if (op.phase == Phase::forward) {
      for (const Access& read : op.reads) from_forward[read.tensor] = block.role(read) == Role::activation;
      for (const Access& write : op.writes) from_forward[write.tensor] = true;
      continue;
    }
    for (const Access& read : op.reads) {
      if (from_forward[read.tensor]) stashed.push_back(read.tensor);
      from_forward[read.tensor] = false;
    }
  }
  return stashed;
}

}  // namespace dfsim
