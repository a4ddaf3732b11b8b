#pragma once

#include <string>
#include <variant>
#include <vector>

#include "mapping/strategies/pe_work.h"

namespace dfsim {

struct MeshOptions {
  std::optional<Grid> grid;
};

inline Grid square_of(const Mapping& mapping) {
  return mapping.options<MeshOptions>().grid.value_or(mapping.system().pe.grid);
}

enum class Line : std::uint8_t { row, column };
constexpr auto names(Line /*tag*/) {
  return name_list("row", "column");
}

constexpr Count length_of(Line line, Grid grid) {
  return line == Line::row ? grid.x : grid.y;
}

/// In every row or every column at once, after the work.
struct LineReduction {
  Line line;
  Count elements;
  friend auto operator<=>(const LineReduction&, const LineReduction&) = default;
};

/// Cannon's algorithm: during the work, the left block moves along its row and the right one along its
/// column.
struct BlockShifts {
  Bytes left;
  Bytes right;
};

/// A part of an operator, in which all PEs of the square do the same.
struct MeshPhase {
  std::string name;  ///< Empty for the operator's main work.
  PeWork work;
  std::variant<std::monostate, LineReduction, BlockShifts> exchange;
  Count times = 1;
};

/// How an operator of the mapping's graph runs on a square.
std::vector<MeshPhase> phases_of(const Mapping& mapping, const Block& block, const Op& op, Grid grid);

/// What an operator's weights take on a square, with their padding, over what they would take without.
double padding_of(const Mapping& mapping, const Op& op, Grid grid);

/// The part of each PE's memory that holds the operands and sums that are under way.
Bytes message_buffers(const System& system);

}  // namespace dfsim
