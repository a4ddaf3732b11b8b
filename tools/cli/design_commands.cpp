#include "tools/cli/commands.h"

namespace dfsim::cli {

void add_design_commands(CLI::App& /*app*/, Status& /*status*/) {}

}  // namespace dfsim::cli
