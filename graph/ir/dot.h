#pragma once

#include <functional>
#include <string>

#include "graph/ir/graph.h"

namespace dfsim {

/// Writes operators and the tensors between them in Graphviz's DOT language.
class DotWriter {
 public:
  /// The nodes at which a block's forward pass begins and ends.
  struct Ends {
    Count first = 0;
    Count last = 0;
  };
  /// A further line for an operator's label, or nothing.
  using Note = std::function<std::string(const Op& op)>;

  void begin_group(const std::string& label);
  void end_group() { text_ += "}\n"; }
  /// Adds the block as a group.
  Ends add(const Block& block, const std::string& label, const Note& note = {});
  void link(Count from, Count to, const std::string& label);
  std::string finish() &&;

 private:
  std::string text_;
  std::string links_;  ///< They come last, since an edge inside a group would pull both of its ends into it.
  Count nodes_ = 0;
  Count groups_ = 0;
};

/// "layer x 32"
std::string repeated(const Block& block, Count repeat);

/// Each block once, with the number of its repetitions.
std::string to_dot(const Graph& graph);

}  // namespace dfsim
