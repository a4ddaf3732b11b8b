#pragma once

#include <functional>
#include <string>
#include <vector>

namespace dfsim {

/// The cores that this process may use.
int available_cores();

/// Runs `task(0)` to `task(count - 1)` on `workers` processes, since SimGrid has one engine a process, and
/// returns their texts in order. Throws a RunError if a worker dies.
std::vector<std::string> map_in_workers(std::size_t count, int workers,
                                        const std::function<std::string(std::size_t)>& task);

/// Shows on standard error how far a long job is, if that is a terminal. An empty text clears the line.
void show_progress(const std::string& text);

}  // namespace dfsim
