#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/format.h"
#include "base/units.h"

namespace dfsim {

/// How a size divides over tensor-parallel chips: in whole units, such as heads. Empty if it does not.
struct Split {
  struct Part {
    Count units;
    Count width = 1;  ///< Of a unit, relative to the other parts.
  };
  std::vector<Part> parts;
  Count taken = 1;  ///< The ways that experts already divide the chips; the size divides over the rest.

  /// Of what each chip has for itself, such as partial sums: neither divided nor replicated.
  static Split local() { return {{{1}}}; }
  explicit operator bool() const { return !parts.empty(); }
  /// The fullest share of `size` over `ways` chips. With more chips than units, units are replicated.
  Wide share(Wide size, Count ways) const;
};

enum class Role : std::uint8_t { activation, weight, gradient, optimizer, cache };

using TensorId = int;

struct Tensor {
  std::string name;
  Wide elements = 0;
  Format format = Format::bf16;
  Role role = Role::activation;
  Split split;
  bool differentiable = true;
  bool tied = false;     ///< Stored by another block or operator, as a tied head's table is by the embedding.
  bool stashed = false;  ///< An activation that the backward pass reads.
  bool escapes = false;  ///< In an extract: something outside it reads the tensor.
  bool of_experts = false;  ///< Weights of routed experts, or their gradients or optimiser state.

  Bytes bytes() const { return size_of(elements, format); }
};

/// An operator's use of a tensor. A look-up or a chunk of a cache touches only part of it.
struct Access {
  TensorId tensor;
  Wide elements;
};

/// `batch` products of an m x k by a k x n matrix.
struct Product {
  enum class Axis : std::uint8_t { m, k, n };
  Count batch = 1;
  Count m = 1;
  Count k = 1;
  Count n = 1;
  Axis split_axis = Axis::n;
  Count kv_heads =
      0;  ///< If `batch` runs over KV heads. `split_axis` then runs over the query heads of each.
  Format right = Format::bf16;   ///< Of the k x n operand.
  bool right_is_stored = false;  ///< A weight or a cache, which lies where it is used.
  bool weighted = false;         ///< Zero weights could be skipped.
  double executed = 1;           ///< Below 1 where a causal mask lets tiles be skipped.
  bool convolves = false;        ///< It may also run as a filter, on the vector unit.
  Count window_positions = 0;    ///< Of one image, if the rows are those of a window that slides over it.
  bool counted = true;           ///< False for work that is done again, which the model's FLOPs leave out.

  Count& extent(Axis axis);
  Flops flops() const { return Flops(Wide{2} * batch * m * k * n); }
};

enum class Collective : std::uint8_t {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  broadcast,
  gather,
  reduce
};
constexpr auto names(Collective /*tag*/) {
  return name_list("all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast", "gather",
                   "reduce");
}

/// The chips that a collective of the graph runs over. With tp over two axes, `hidden` and `heads` are those.
enum class Group : std::uint8_t { tensor, hidden, heads, experts, context };

enum class Phase : std::uint8_t { forward, backward, update };
constexpr auto names(Phase /*tag*/) {
  return name_list("forward", "backward", "update");
}

enum class OpKind : std::uint8_t { matmul, attention, lookup, add, pointwise, reduction, collective };
constexpr auto names(OpKind /*tag*/) {
  return name_list("matmul", "attention", "lookup", "add", "pointwise", "reduction", "collective");
}

/// What an element-wise operator's gradient needs from the forward pass.
enum class Saves : std::uint8_t { inputs, output, mask };

struct Op {
  std::string name;
  std::string module;  ///< The part of the block that compilers fuse it into: "attention", "mlp".
  OpKind kind = OpKind::pointwise;
  Phase phase = Phase::forward;
  std::vector<Product> products;
  Wide elements = 0;  ///< That pass through the vector unit, or through a collective.
  Count flops_per_element = 0;
  std::vector<Access> reads;
  std::vector<Access> writes;
  Split split;
  Saves saves = Saves::inputs;
  bool attention_core = false;  ///< Between the projections: what selective recomputation repeats.
  Collective collective = Collective::all_reduce;
  Group group = Group::tensor;
  Count rows = 0;    ///< The tokens of a norm or an activation, for kernels that give each to one PE.
  double share = 1;  ///< Below 1 in a part of an operator that was cut without changing its shape.
  int origin = 0;    ///< The forward operator, by its number when the block was built, that this one serves.
  /// The routed experts whose weights it holds, in equal parts. Each product is then a set of experts with
  /// equally many tokens, the busiest first; experts without a token appear in none.
  Count experts = 0;

  /// Those that have a token.
  Count experts_at_work() const;
  /// Their share of all that it holds; 1 without experts.
  double busy_share() const { return experts_at_work() > 0 ? real(experts_at_work()) / real(experts) : 1; }
  /// Matrix FLOPs, as MFU counts them.
  Flops model_flops() const;
  Flops vector_flops() const { return Flops(elements * flops_per_element); }
};

/// A draft model's blocks come before the embedding, and are no layers of the model.
enum class BlockKind : std::uint8_t { embedding, layer, head, draft };

/// A DAG of operators, listed in an order that they can run in.
struct Block {
  std::string name;
  BlockKind kind = BlockKind::layer;
  std::vector<Tensor> tensors;
  std::vector<Op> ops;
  /// What the block takes from the one before it and gives to the next; then the same for gradients.
  std::optional<TensorId> input;
  std::optional<TensorId> output;
  std::optional<TensorId> output_gradient;
  std::optional<TensorId> input_gradient;

  TensorId add(Tensor tensor);
  Access whole(TensorId tensor) const { return {tensor, tensors[tensor].elements}; }
  Bytes bytes(Access access) const { return size_of(access.elements, tensors[access.tensor].format); }
  Role role(Access access) const { return tensors[access.tensor].role; }
  /// The number of forward operators that the block was built with.
  int origins() const;
};

/// A chain of blocks. Repeated layers stay one block with a count.
struct Graph {
  struct Run {
    int block;
    Count repeat = 1;
  };
  std::vector<Block> blocks;
  std::vector<Run> runs;

  void append(Block block, Count repeat = 1);
  /// How often each block runs.
  std::vector<Count> instances() const;
  Count layers() const;
  /// The forward operators, with all layers unrolled.
  Count origins() const;
  Flops model_flops() const;
  /// Weights, with tied ones counted once.
  Wide parameters() const;

  /// The sum over all block instances of `measure(block)`.
  template <class Measure>
  auto total(Measure measure) const {
    decltype(measure(blocks.front())) sum{};
    const std::vector<Count> counts = instances();
    for (std::size_t block = 0; block < blocks.size(); ++block) sum += measure(blocks[block]) * counts[block];
    return sum;
  }
};

/// Keeps only the forward operators that are `wanted`, and their tensors.
void narrow(Block& block, const std::function<bool(const Op&)>& wanted);

/// The bytes of a block's tensors of one role, tied ones left out.
Bytes bytes_of(const Block& block, Role role);

}  // namespace dfsim
