#include "base/quantity.h"

#include <cmath>
#include <stdexcept>

#include "tools/fuzz/input.h"

/// The first byte chooses the dimension.
void dfsim::fuzz::read(std::string_view text) {
  if (text.empty()) return;
  constexpr int dimensions = static_cast<int>(Dimension::energy) + 1;
  const auto dimension = static_cast<Dimension>(static_cast<unsigned char>(text.front()) % dimensions);
  if (!std::isfinite(parse_quantity(text.substr(1), dimension, Hertz(1e9))))
    throw std::logic_error("the quantity is not finite");
}
