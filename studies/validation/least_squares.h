#pragma once

#include <functional>
#include <vector>

namespace dfsim {

using Vector = std::vector<double>;

/// Residuals, and their derivatives as a column for each unknown.
struct Residuals {
  std::function<Vector(const Vector& unknowns)> at;
  std::function<std::vector<Vector>(const Vector& unknowns)> slopes;
};

/// Minimises the residuals with MINPACK's Levenberg-Marquardt. Those beyond a few percent count in line with
/// their size, not its square, so that a row that contradicts its neighbours cannot drag them along. A weak
/// pull towards `centre` settles what the residuals leave open.
Vector minimise(const Residuals& residuals, Vector start, const Vector& centre, int max_evaluations);

/// What `minimise` makes least, but for the pull.
double loss(const Vector& residuals);

/// What remains of each column once all the others have explained what they can.
Vector independent_lengths(const std::vector<Vector>& columns);

/// Up to `count` columns, each the one that adds most to those before it.
std::vector<std::size_t> most_telling(const std::vector<Vector>& columns, std::size_t count);

}  // namespace dfsim
