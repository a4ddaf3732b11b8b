#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dfsim::report {

/// Writes one self-contained page that shows traces, sweeps, benches and validations. `baseline` is empty, or
/// names a case of the sweeps, or one of the traces.
void write_page(const std::vector<std::filesystem::path>& inputs, const std::string& baseline,
                const std::filesystem::path& output);

/// Writes a trace as Chrome trace JSON. Past `most_slices`, the shortest repeats are summed up.
void write_perfetto(const std::filesystem::path& input, double most_slices,
                    const std::filesystem::path& output);

}  // namespace dfsim::report
