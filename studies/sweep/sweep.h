#pragma once

#include "studies/result_table.h"
#include "studies/sweep/journal.h"
#include "studies/sweep/sweep_space.h"

namespace dfsim {

/// Runs points on `workers` processes, and passes `receive` the journal's lines for each as it ends.
void run_points(const SweepSpace& space, const std::vector<std::size_t>& points, int workers,
                const std::function<void(const std::string& lines)>& receive);

/// The journal's line for a point that gave no answer.
std::string failed_point(const SweepSpace& space, std::size_t point, const std::string& reason);

/// The journal must hold every point, and outlive the table.
ResultTable table_of(const SweepSpace& space, const Journal& journal);

/// The cases, axes and goals, for whoever reads the table.
Json describe(const SweepSpace& space, const ResultTable& table);

}  // namespace dfsim
