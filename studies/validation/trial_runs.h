#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "studies/uncertain.h"
#include "studies/validation/least_squares.h"
#include "studies/validation/measurements.h"

namespace dfsim {

/// Simulates measured rows with uncertain parameters moved to positions in their ranges, and remembers each
/// run. A parameter reaches each row whose system or software has it from the same place.
class TrialRuns {
 public:
  struct Trial {
    std::size_t row;
    Vector positions;
  };

  /// `machines` has each row's resolved system and software.
  TrialRuns(std::vector<Measurement> rows, const std::vector<Keys>& machines,
            std::vector<Uncertain> parameters, int workers,
            std::function<void(std::string_view state)> progress = {});

  const std::vector<Measurement>& rows() const { return rows_; }
  const std::vector<Uncertain>& parameters() const { return parameters_; }
  int workers() const { return workers_; }
  std::size_t count() const { return known_.size(); }
  /// From here on, the other parameters have their own values.
  void keep_only(const std::vector<std::size_t>& chosen);

  /// The logarithms of simulated over measured.
  Vector run(const std::vector<Trial>& trials);
  const Vector& at(const Vector& positions);
  /// A column for each parameter. A row keeps its last slopes if they have predicted its residual here to
  /// within `slack`.
  std::vector<Vector> slopes(const Vector& positions, double slack = 0);

 private:
  /// A row's residual and slopes, where they were last taken.
  struct Tangent {
    Vector positions;
    double residual = 0;
    Vector slopes;
  };

  bool still_holds(std::size_t row, const Vector& positions, double slack);
  void take_tangents(const std::vector<std::size_t>& rows, const Vector& positions);

  std::vector<Measurement> rows_;
  std::vector<Uncertain> parameters_;
  std::vector<std::vector<bool>> reaches_;  ///< By row, then by parameter.
  std::vector<Tangent> tangents_;
  int workers_;
  std::function<void(std::string_view state)> progress_;
  std::unordered_map<std::string, double> known_;
  std::map<Vector, Vector> residuals_;
};

}  // namespace dfsim
