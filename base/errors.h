#pragma once

#include <stdexcept>

namespace dfsim {

/// The user's input is wrong. The message says where, what was found and what is valid.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The scenario is valid, but the machine cannot hold it. This is an answer, not a fault.
struct DoesNotFit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A pass, a check, the simulation or an output failed.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace dfsim
