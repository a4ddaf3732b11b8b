#include "scenarios/scenario.h"

#include "base/yaml.h"
#include "tools/fuzz/input.h"

void dfsim::fuzz::read(std::string_view text) {
  Keys keys;
  overlay(keys, parse_yaml(text, "scenario.yaml"));
  // That would map the scenario many times over.
  keys.erase("chips");
  // A trace holds the scenario in this form, and must give it back.
  const std::string written = to_yaml(read_scenario(keys).keys);
  try {
    parse_yaml(written, "trace");
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
}
