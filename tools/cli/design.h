#pragma once

#include <string>
#include <vector>

#include "tools/cli/commands.h"

namespace dfsim::cli {

struct DesignArguments {
  std::vector<std::string> scenario;
  std::string output;
  int workers = 1;
  bool json = false;
  double factor = 2;
  bool restart = false;
  std::vector<std::string> show;
  /// The three steps of a sweep that is spread over machines.
  bool pending = false;
  std::vector<std::size_t> part;
  std::vector<std::string> take;
};

Status sweep_command(const DesignArguments& arguments);
Status search_command(const DesignArguments& arguments);
Status sensitivity_command(const DesignArguments& arguments);
Status bench_command(const DesignArguments& arguments);

}  // namespace dfsim::cli
