#include "tools/cli/command_line.h"

int main(int argc, char** argv) {
  return dfsim::cli::main(argc, argv);
}
