#pragma once

#include <string>
#include <vector>

#include "graph/ir/graph.h"
namespace dfsim {

enum class Norm : std::uint8_t { layer, rms, bare };
constexpr auto names(Norm /*tag*/) {
  return name_list("layer", "rms", "bare");
}

// Arithmetic an element, with a transcendental function counted as one operation.
constexpr Count softmax_flops = 5;
constexpr Count gelu_flops = 8;
constexpr Count norm_flops(Norm kind) {
  return kind == Norm::rms ? 4 : 7;
}

/// Adds forward operators to a block, each returning its output.
class BlockBuilder {
 public:
  struct Linear {
    Count rows;
    Count in;
    Count out;
    Format format;
    Split split;
    Product::Axis split_axis = Product::Axis::n;
    bool bias = false;
    bool tied = false;
  };

  /// An element-wise or row-wise operator. It divides over chips as its first input does.
  struct Elementwise {
    OpKind kind = OpKind::pointwise;
    Count flops_per_element = 1;
    Saves saves = Saves::inputs;
    Wide elements = 0;  ///< Of the output; by default as many as the first input has.
    Count parameters = 0;
  };

  BlockBuilder(std::string name, BlockKind kind, Format precision);

  void begin_module(std::string name) { module_ = std::move(name); }
  Block& block() { return block_; }
  Op& last_op() { return block_.ops.back(); }

  TensorId input(Wide elements);
  TensorId activation(const std::string& name, Wide elements, Split split = {});
  TensorId weight(const std::string& name, Wide elements, Format format, Split split = {});
  /// A weight in the format of norms and biases.
  TensorId parameters(const std::string& name, Wide elements, Split split = {}) {
    return weight(name, elements, parameter_format_, std::move(split));
  }
  void add(Op op);

  TensorId linear(const std::string& name, TensorId x, const Linear& shape);
  TensorId elementwise(const std::string& name, const std::vector<TensorId>& inputs, const Elementwise& work);
  TensorId sum(const std::string& name, TensorId a, TensorId b) {
    return elementwise(name, {a, b}, {OpKind::add});
  }
  /// Normalises the rows of `x`, or only its first `elements`.
  TensorId norm(const std::string& name, TensorId x, Norm kind, Count width, Wide elements = 0);
  TensorId dropout(const std::string& name, TensorId x);

  /// Norms and biases are kept in this format.
  void set_parameter_format(Format format) { parameter_format_ = format; }
  Block finish(TensorId output) &&;

 private:
  Block block_;
  Format precision_;
  Format parameter_format_;
  std::string module_;
};

}  // namespace dfsim
