#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace dfsim {

/// The cores that this process may use.
int available_cores();

using WorkerTask = std::function<std::string(std::size_t index)>;

/// Hears how many of a study's runs have ended, from 0 on.
using RunCounter = std::function<void(std::size_t finished, std::size_t total)>;

/// Runs `task(0)` to `task(count - 1)` on `workers` processes, since SimGrid has one engine a process, and
/// hands each text to `receive` as it comes. A task whose worker dies is tried once more, and then has no
/// text.
void stream_from_workers(
    std::size_t count, int workers, const WorkerTask& task,
    const std::function<void(std::size_t index, std::optional<std::string> text)>& receive,
    const RunCounter& progress = {});

/// The same, with the texts in order. Throws a RunError if one is missing. One worker is this process itself.
std::vector<std::string> map_in_workers(std::size_t count, int workers, const WorkerTask& task);

}  // namespace dfsim
