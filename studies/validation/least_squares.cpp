#include "studies/validation/least_squares.h"

#include <cminpack.h>

#include <Eigen/QR>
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
  const double root = std::sqrt(1 + residual * residual / (knee * knee));
  return std::sqrt((1 + root) / 2) / root;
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
    Vector weights(measured);
    std::ranges::transform(raw, weights.begin(), softened_slope);
    for (int unknown = 0; unknown < unknowns; ++unknown, jacobian += stride) {
      std::ranges::transform(slopes[unknown], weights, jacobian, std::multiplies());
      for (int other = 0; other < unknowns; ++other) jacobian[measured + other] = other == unknown ? pull : 0;
    }
    return 0;
  } catch (...) {
    problem.error = std::current_exception();
    return -1;
  }
}

Eigen::Map<const Eigen::VectorXd> as_column(const Vector& values) {
  return {values.data(), std::ssize(values)};
}

Eigen::MatrixXd as_matrix(const std::vector<Vector>& columns) {
  Eigen::MatrixXd matrix(columns.front().size(), columns.size());
  for (Eigen::Index index = 0; index < matrix.cols(); ++index) matrix.col(index) = as_column(columns[index]);
  return matrix;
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
  const double first_step = 1 / std::max(as_column(start).norm(), 1.0);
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
  for (Eigen::Index kept = 0; kept < std::ssize(columns); ++kept) {
    Eigen::MatrixXd others = as_matrix(columns);
    others.col(kept).setZero();
    const Eigen::ColPivHouseholderQR<Eigen::MatrixXd> qr(others);
    const Eigen::Index rank = (qr.matrixQR().diagonal().array().abs() >= negligible).count();
    const Eigen::VectorXd rotated = qr.householderQ().transpose() * as_column(columns[kept]);
    lengths.push_back(rotated.tail(rotated.size() - rank).norm());
  }
  return lengths;
}

std::vector<std::size_t> most_telling(const std::vector<Vector>& columns, std::size_t count) {
  if (columns.empty() || count == 0) return {};
  const Eigen::ColPivHouseholderQR<Eigen::MatrixXd> qr(as_matrix(columns));
  std::vector<std::size_t> chosen;
  for (const int index : qr.colsPermutation().indices()) {
    if (chosen.size() < count && as_column(columns[index]).norm() >= negligible) chosen.push_back(index);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace dfsim
