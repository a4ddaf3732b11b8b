#include "scenarios/studies/validation/least_squares.h"

#include <cminpack.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>

namespace dfsim {
namespace {

constexpr double knee = 0.03;
constexpr double pull = 0.008;
constexpr double negligible = 1e-4;

/// Its square is the pseudo-Huber loss.
double softened(double residual) {
  return residual * std::sqrt(2 / (1 + std::hypot(1, residual / knee)));
}
double softened_slope(double residual) {
  return (softened(residual + 1e-6) - softened(residual - 1e-6)) / 2e-6;
}

struct Problem {
  const Residuals* residuals;
  const Vector* centre;
  std::exception_ptr error;
};

int evaluate(void* data, int rows, int unknowns, const double* point, double* values, double* jacobian,
             int stride, int wanted) {
  auto& problem = *static_cast<Problem*>(data);
  try {
    const Vector at(point, point + unknowns);
    const Vector raw = problem.residuals->at(at);
    const int measured = rows - unknowns;
    if (wanted == 1) {
      std::ranges::transform(raw, values, softened);
      for (int unknown = 0; unknown < unknowns; ++unknown)
        values[measured + unknown] = pull * (at[unknown] - (*problem.centre)[unknown]);
      return 0;
    }
    const std::vector<Vector> slopes = problem.residuals->slopes(at);
    for (int unknown = 0; unknown < unknowns; ++unknown, jacobian += stride) {
      for (int row = 0; row < measured; ++row)
        jacobian[row] = slopes[unknown][row] * softened_slope(raw[row]);
      for (int other = 0; other < unknowns; ++other) jacobian[measured + other] = other == unknown ? pull : 0;
    }
    return 0;
  } catch (...) {
    problem.error = std::current_exception();
    return -1;
  }
}

double length(const Vector& column) {
  return std::sqrt(std::inner_product(column.begin(), column.end(), column.begin(), 0.0));
}

/// Takes the direction of one column out of all columns.
void project_out(std::vector<Vector>& columns, std::size_t index) {
  const Vector direction = columns[index];
  const double size = length(direction);
  for (Vector& column : columns) {
    if (size < negligible) return;
    const double along =
        std::inner_product(column.begin(), column.end(), direction.begin(), 0.0) / (size * size);
    std::ranges::transform(column, direction, column.begin(),
                           [&](double value, double unit) { return value - along * unit; });
  }
}

}  // namespace

Vector minimise(const Residuals& residuals, Vector start, const Vector& centre, int max_evaluations) {
  if (start.empty()) return start;
  Problem problem{&residuals, &centre};
  const auto unknowns = static_cast<int>(start.size());
  const int rows = static_cast<int>(residuals.at(start).size()) + unknowns;
  Vector values(rows);
  Vector jacobian(static_cast<std::size_t>(rows) * unknowns);
  Vector scales(unknowns, 1);
  std::vector<int> pivots(unknowns);
  std::vector<Vector> work(5, Vector(rows));
  int evaluations = 0;
  int jacobians = 0;
  // The unknowns share one scale, and the first step stays short, since times have kinks and plateaus.
  const double first_step = 1 / std::max(length(start), 1.0);
  lmder(evaluate, &problem, rows, unknowns, start.data(), values.data(), jacobian.data(), rows, 1e-3, 1e-4, 0,
        max_evaluations, scales.data(), 2, first_step, 0, &evaluations, &jacobians, pivots.data(),
        work[0].data(), work[1].data(), work[2].data(), work[3].data(), work[4].data());
  if (problem.error) std::rethrow_exception(problem.error);
  return start;
}

double loss(const Vector& residuals) {
  return std::transform_reduce(residuals.begin(), residuals.end(), 0.0, std::plus(),
                               [](double residual) { return std::pow(softened(residual), 2); });
}

Vector independent_lengths(const std::vector<Vector>& columns) {
  Vector lengths;
  for (std::size_t kept = 0; kept < columns.size(); ++kept) {
    std::vector<Vector> rest = columns;
    for (std::size_t other = 0; other < columns.size(); ++other) {
      if (other != kept) project_out(rest, other);
    }
    lengths.push_back(length(rest[kept]));
  }
  return lengths;
}

std::vector<std::size_t> most_telling(std::vector<Vector> columns, std::size_t count) {
  std::vector<bool> matters;
  matters.reserve(columns.size());
  for (const Vector& column : columns) matters.push_back(length(column) >= negligible);
  std::vector<std::size_t> chosen;
  while (chosen.size() < count && std::ranges::count(matters, true) > 0) {
    std::size_t best = std::ranges::find(matters, true) - matters.begin();
    for (std::size_t index = best; index < columns.size(); ++index) {
      if (matters[index] && length(columns[index]) > length(columns[best])) best = index;
    }
    chosen.push_back(best);
    matters[best] = false;
    project_out(columns, best);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace dfsim
