#pragma once

#include <optional>
#include <string>
#include <vector>

#include "studies/validation/measurements.h"

namespace dfsim {

enum class Verdict : std::uint8_t { agrees, differs, impossible, does_not_fit, invalid };
constexpr auto names(Verdict /*tag*/) {
  return name_list("agrees", "differs", "impossible", "does_not_fit", "invalid");
}

constexpr double default_tolerance = 0.1;

/// A measurement against the simulation of its scenario.
struct Comparison {
  Verdict verdict = Verdict::invalid;
  std::optional<double> simulated;
  double error = 0;    ///< Simulated over measured, less 1.
  std::string remark;  ///< Why it is impossible, invalid or does not fit; a likely slip of units.
};

Comparison compare(const Measurement& measurement, double tolerance = default_tolerance);
std::vector<Comparison> compare_all(const std::vector<Measurement>& measurements, double tolerance,
                                    int workers);

/// The metric alone, of a row that is known to be valid. Nothing if it does not run.
std::optional<double> simulated_value(const Measurement& measurement);

/// The sizes of a set of errors.
struct ErrorSummary {
  std::size_t rows = 0;
  double mean = 0;
  double worst = 0;
  double ninetieth = 0;  ///< Nine rows in ten are within it.
};
ErrorSummary summarise(std::vector<double> errors);

}  // namespace dfsim
