#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "studies/uncertain.h"
#include "studies/validation/least_squares.h"
#include "studies/validation/measurements.h"

namespace dfsim {

/// Simulates measured rows with uncertain parameters moved to positions in their ranges, and remembers each
/// run. A parameter reaches each row whose system has it from the same place.
class TrialRuns {
 public:
  struct Trial {
    std::size_t row;
    Vector positions;
  };

  TrialRuns(std::vector<Measurement> rows, int workers,
            std::function<void(std::string_view state)> progress = {});

  const std::vector<Measurement>& rows() const { return rows_; }
  const std::vector<Uncertain>& parameters() const { return parameters_; }
  void set_parameters(std::vector<Uncertain> parameters) { parameters_ = std::move(parameters); }

  /// The logarithms of simulated over measured.
  Vector run(const std::vector<Trial>& trials);
  Vector at(const Vector& positions);
  /// A column for each parameter.
  std::vector<Vector> slopes(const Vector& positions);

 private:
  std::vector<Measurement> rows_;
  std::vector<Keys> systems_;
  std::vector<Uncertain> parameters_;
  int workers_;
  std::function<void(std::string_view state)> progress_;
  std::map<std::string, double> known_;
};

}  // namespace dfsim
