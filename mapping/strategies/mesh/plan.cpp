#include "mapping/strategies/mesh/plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

namespace dfsim {
namespace {

constexpr Line across(Line line) {
  return line == Line::row ? Line::column : Line::row;
}

/// A product with its heads side by side, along the inner dimension or along the outer one.
struct WideProduct {
  Product shape;
  Count heads = 1;
  Line summed;  ///< The line that the inner dimension is cut along, where the weights stay in place.
};

/// The sums of one product are the next one's input, so every other matrix is stored transposed. The cache is
/// cut by position over the rows, which leaves the heads to the columns.
WideProduct widened(const Product& product, bool heads_inside, Count tp) {
  if (product.kv_heads == 0)
    return {product, 1, product.split_axis == Product::Axis::k ? Line::row : Line::column};
  WideProduct wide{product, std::gcd(ceil_div(product.kv_heads, tp), product.batch),
                   heads_inside ? Line::row : Line::column};
  wide.shape.batch /= wide.heads;
  (heads_inside ? wide.shape.k : wide.shape.n) *= wide.heads;
  return wide;
}

class Planner {
 public:
  Planner(const Mapping& mapping, const Block& block, const Op& op, Grid grid)
      : mapping_(mapping), formats_(mapping.workload().formats), block_(block), op_(op), grid_(grid) {}

  std::vector<MeshPhase> run() && {
    std::vector<WideProduct> first;
    std::vector<WideProduct> mixes;
    std::vector<WideProduct> rest;
    const bool is_fused = op_.kind == OpKind::attention && op_.phase == Phase::forward;
    for (const auto& [index, product] : std::views::enumerate(op_.products)) {
      if (is_fused && !product.weighted) {
        (index % 2 == 0 ? first : mixes).push_back(widened(product, index % 2 == 0, mapping_.settings.tp));
      } else {
        (is_fused ? rest : first).push_back(widened(product, product.k < product.n, mapping_.settings.tp));
      }
    }
    multiply(first, is_fused ? "scores" : "");
    if (op_.products.empty() || op_.elements > 0) apply(op_.kind == OpKind::attention ? "softmax" : "");
    multiply(mixes, "mix");
    multiply(rest, "expand");
    return std::move(phases_);
  }

 private:
  /// Whether there are tokens enough to deal them over the rows of PEs. Fewer are copied along one axis.
  bool spreads(Count rows) const { return rows >= grid_.y && !mapping_.workload().decodes(); }

  /// The rows of attention's products count each head of a group, and so may be many where the tokens are
  /// few.
  bool shifts(const Product& shape) const {
    return spreads(shape.m) && (mapping_.workload().model() == nullptr || op_.phase != Phase::forward ||
                                spreads(mapping_.rows()));
  }

  /// Adds a PE's blocks of a product to its work: one vector instruction for each row of the right block.
  void add_blocks(PeWork& work, Product block, const Product& whole, Count times) const {
    const Tile& tile = mapping_.system().pe.tile;
    block.executed = 1;
    work.products.push_back(block);
    work.instructions += block.batch * ceil_div(block.m, tile.m) * ceil_div(block.k, tile.k);
    work.sram += (size_of(Wide{block.m} * (block.k + block.n), formats_.activations) +
                  size_of(Wide{block.k} * block.n, block.right)) *
                 block.batch;
    if (whole.counted)
      work.model_flops += whole.flops().real() * op_.share / real(grid_.size()) / real(times);
  }

  void multiply(const std::vector<WideProduct>& products, const std::string& name) {
    for (const Line summed : {Line::column, Line::row}) {
      multiply_in_place(products | std::views::filter([&](const WideProduct& product) {
                          return product.summed == summed && !shifts(product.shape);
                        }) | std::ranges::to<std::vector>(),
                        summed, name);
    }
    for (const WideProduct& product : products) {
      if (shifts(product.shape)) multiply_by_shifts(product.shape, name);
    }
  }

  /// The right operands stay, and the sums of all products share one all-reduce. Where those of all rows
  /// would overfill the buffers, the rows go in rounds.
  void multiply_in_place(const std::vector<WideProduct>& products, Line summed, const std::string& name) {
    if (products.empty()) return;
    const auto block_of = [&](const WideProduct& product) {
      Product block = product.shape;
      block.k = ceil_div(block.k, length_of(summed, grid_));
      block.n = ceil_div(block.n, length_of(across(summed), grid_));
      return block;
    };
    double bytes = 0;
    for (const WideProduct& product : products) {
      const Product block = block_of(product);
      bytes += size_of(Wide{block.batch} * block.m * (block.k + block.n), formats_.accumulate).real();
    }
    const Product& most = std::ranges::max_element(products, {}, [](const WideProduct& product) {
                            return product.shape.batch * product.shape.m;
                          })->shape;
    const auto rounds = static_cast<Count>(
        std::min(std::ceil(bytes / message_buffers(mapping_.system()).real()), real(most.batch * most.m)));
    MeshPhase phase{.name = name, .times = rounds};
    Count sums = 0;
    for (const WideProduct& product : products) {
      const Product block = block_of(product);
      const Count rows = block.batch * block.m;
      // On a short line a PE has several heads, whose scores stay apart.
      const Count heads = summed == Line::row ? ceil_div(product.heads, grid_.x) : 1;
      sums += rows * block.n * heads;
      add_blocks(phase.work, block, product.shape, 1);
    }
    phase.work.slices = rounds;
    phase.exchange = LineReduction{summed, ceil_div(sums, rounds)};
    phases_.push_back(std::move(phase));
  }

  void multiply_by_shifts(const Product& shape, const std::string& name) {
    MeshPhase phase{.name = name, .times = std::max(grid_.x, grid_.y)};
    Product block = shape;
    block.m = ceil_div(shape.m, grid_.y);
    block.k = ceil_div(shape.k, phase.times);
    block.n = ceil_div(shape.n, grid_.x);
    add_blocks(phase.work, block, shape, phase.times);
    phase.exchange = BlockShifts{size_of(Wide{block.batch} * block.m * block.k, formats_.activations),
                                 size_of(Wide{block.batch} * block.k * block.n, block.right)};
    phases_.push_back(std::move(phase));
  }

  /// The element-wise part of the operator.
  void apply(const std::string& name) {
    const Model* model = mapping_.workload().model();
    const bool is_softmax =
        op_.attention_core && (op_.kind == OpKind::attention || op_.kind == OpKind::reduction);
    const Count tokens = op_.rows > 0 ? op_.rows : mapping_.rows();
    // Only a model's few tokens are known to lie copied along one axis.
    const bool spread = model == nullptr || op_.phase == Phase::update || spreads(tokens);
    const Count heads = is_softmax && model != nullptr ? ceil_div(model->heads, mapping_.settings.tp) : 1;
    const Count groups =
        heads == 1 || model->latent ? 1 : std::min(ceil_div(model->kv_heads, mapping_.settings.tp), grid_.x);
    const Count ways = spread ? grid_.size() : grid_.y * groups;
    const Wide all = op_.elements > 0 || op_.writes.empty() ? op_.elements : op_.writes[0].elements;
    const auto elements = static_cast<Count>(std::ceil(real(ceil_div(all, ways)) * op_.share));
    const Count operands = op_.products.empty() ? std::ssize(op_.reads) + std::ssize(op_.writes) : 2;
    const Format format =
        op_.writes.empty() ? formats_.activations : block_.tensors[op_.writes[0].tensor].format;
    MeshPhase phase{name,
                    {.vector_flops = elements * op_.flops_per_element,
                     .sram = size_of(Wide{elements} * operands, format),
                     .instructions = std::max<Count>(op_.flops_per_element, 1)}};
    const LineReduction statistic = spread ? LineReduction{Line::row, ceil_div(tokens, grid_.y) * heads}
                                           : LineReduction{Line::column, tokens * ceil_div(heads, groups)};
    // The PEs that hold a token's row of a table hand it to all others.
    if (op_.kind == OpKind::lookup && !spread) phase.exchange = LineReduction{Line::row, elements};
    if (op_.kind == OpKind::reduction || is_softmax) phase.exchange = statistic;
    // A softmax needs its maximum before its sum.
    if (is_softmax) phases_.push_back({.name = "maximum", .exchange = statistic});
    phases_.push_back(std::move(phase));
  }

  const Mapping& mapping_;
  const Formats& formats_;
  const Block& block_;
  const Op& op_;
  Grid grid_;
  std::vector<MeshPhase> phases_;
};

}  // namespace

std::vector<MeshPhase> phases_of(const Mapping& mapping, const Block& block, const Op& op, Grid grid) {
  return Planner(mapping, block, op, grid).run();
}

double padding_of(const Mapping& mapping, const Op& op, Grid grid) {
  if (op.kind != OpKind::matmul || op.products.empty() || !op.products[0].weighted) return 1;
  const Product& first = op.products[0];
  WideProduct wide = widened(first, first.k < first.n, mapping.settings.tp);
  // The neurons of all experts are dealt out together.
  wide.shape.extent(wide.summed == Line::row ? Product::Axis::k : Product::Axis::n) *=
      std::max<Count>(op.experts, 1);
  const auto padded = [&](Count size, Line line) {
    return real(ceil_div(size, length_of(line, grid)) * length_of(line, grid)) / real(size);
  };
  return padded(wide.shape.k, wide.summed) * padded(wide.shape.n, across(wide.summed));
}

Bytes message_buffers(const System& system) {
  return ceil_div(system.pe.memory - system.pe.reserved, 16);
}

}  // namespace dfsim
