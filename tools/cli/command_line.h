#pragma once

namespace dfsim::cli {

/// The whole of `dfsim`, for a program that first appends strategies of its own. Returns the exit status.
int main(int argc, char** argv);

}  // namespace dfsim::cli
