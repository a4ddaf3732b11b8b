#pragma once

#include <functional>
#include <string>
#include <vector>

#include "studies/uncertain.h"
#include "studies/validation/measurements.h"

namespace dfsim {

/// A fit has at most one parameter for every two rows. It takes up estimates that were not named only until
/// it has this many.
constexpr std::size_t max_fitted = 12;

struct CalibrationOptions {
  std::string system;             ///< A preset or a file.
  std::vector<std::string> keys;  ///< To fit, as choose_parameters takes them.
  /// What the rows leave open goes to the middle of its range, and not to its present value.
  bool afresh = false;
  int workers = 1;
  std::function<void(std::string_view state)> progress;
};

struct Calibration {
  struct Parameter {
    Uncertain before;
    Entry after;
    bool fitted;  ///< False if it has no effect on the rows, or there are too few of them.
    bool pinned;  ///< The rows fix it apart from the other parameters.
  };
  struct Row {
    Measurement measurement;
    Keys machine;   ///< Its system and software, resolved.
    double before;  ///< Errors: simulated over measured, less 1.
    double after;
    double held_out;  ///< With the parameters fitted without the row's configuration.
  };
  std::vector<Parameter> parameters;
  std::vector<Row> rows;
  std::vector<std::string> left_out;  ///< Rows of the system's family that cannot be used, and why.
  std::size_t configurations = 0;
  std::size_t runs = 0;
  Keys system;    ///< In full, as it was before the fit.
  Keys evidence;  ///< Its new `validation` section.
};

/// Fits the uncertain parameters of a system and of software to the sound rows of the system's family. A row
/// that names no system is of this one.
Calibration calibrate(std::vector<Measurement> measurements, const CalibrationOptions& options);

}  // namespace dfsim
