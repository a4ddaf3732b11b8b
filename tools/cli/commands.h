#pragma once

#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace dfsim::cli {

enum Status : int { done = 0, failed = 1, bad_input = 2, does_not_fit = 3 };

struct RunArguments {
  std::vector<std::string> scenario;
  std::string trace;
  std::string graph;
  std::string mapped_graph;
  std::string mapping;
  bool json = false;
  bool range = false;
};

struct StudyArguments {
  std::vector<std::string> inputs;
  std::optional<double> tolerance;
  std::string system;
  std::vector<std::string> fit;
  bool afresh = false;
  std::string output;
  int workers = 1;
  bool json = false;
};

/// `sweep`, `search`, `sensitivity` and `bench`. The one that runs sets `status`.
void add_design_commands(CLI::App& app, Status& status);
/// `report` and `export`.
void add_view_commands(CLI::App& app, Status& status);

Status run_command(const RunArguments& arguments);
Status validate_command(const StudyArguments& arguments);
Status calibrate_command(const StudyArguments& arguments);
Status list_command(bool json);
Status show_command(const std::string& what, const std::vector<std::string>& name_and_changes, bool json);
/// Prints the reference of the scenario keys that mention `word`, as Markdown.
Status keys_command(const std::string& word);
Status json_schema_command();

}  // namespace dfsim::cli
