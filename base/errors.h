#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace dfsim {

/// The user's input is wrong. The message says where, what was found and what is valid.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A key's value does not go with the rest of the scenario, as found by code that no longer knows where the
/// key was typed. Whoever holds the keys adds that.
struct KeyError : InputError {
  KeyError(std::string key, const std::string& value, std::string problem)
      : InputError(key + " = " + value + ": " + problem), key(std::move(key)), problem(std::move(problem)) {}

  std::string key;
  std::string problem;
};

/// The scenario is valid, but the machine cannot hold it. This is an answer, not a fault.
struct DoesNotFit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A pass, a check, the simulation or an output failed.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Why the last system call failed.
inline std::string errno_text() {
  return std::generic_category().message(errno);
}

}  // namespace dfsim
