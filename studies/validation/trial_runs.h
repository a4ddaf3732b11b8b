#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "studies/uncertain.h"
#include "studies/validation/least_squares.h"
#include "studies/validation/measurements.h"

namespace dfsim {

/// Simulates measured rows with uncertain figures moved to positions in their ranges, and remembers each run.
/// A figure reaches each row whose system has it from the same place.
class TrialRuns {
 public:
  struct Trial {
    std::size_t row;
    Vector positions;
  };

  TrialRuns(std::vector<Measurement> rows, int workers,
            std::function<void(std::string_view state)> progress = {});

  const std::vector<Measurement>& rows() const { return rows_; }
  const std::vector<Uncertain>& figures() const { return figures_; }
  void set_figures(std::vector<Uncertain> figures) { figures_ = std::move(figures); }

  /// The logarithms of simulated over measured.
  Vector run(const std::vector<Trial>& trials);
  Vector at(const Vector& positions);
  /// A column for each figure.
  std::vector<Vector> slopes(const Vector& positions);

 private:
  std::vector<Measurement> rows_;
  std::vector<Keys> systems_;
  std::vector<Uncertain> figures_;
  int workers_;
  std::function<void(std::string_view state)> progress_;
  std::map<std::string, double> known_;
};

}  // namespace dfsim
