#pragma once

#include "studies/validation/trial_runs.h"

namespace dfsim {

/// The positions of the parameters that explain the rows best. What the rows leave open stays at `centre`.
Vector fit(TrialRuns& runs, const Vector& centre);

/// Each row's residual with the parameters fitted again without its fold. The refit is made on the residuals'
/// tangent plane at `fitted`, and the held-out rows are then simulated with its parameters. Where the folds
/// are few and they leave that plane, the refit is made again by simulation.
Vector cross_validate(TrialRuns& runs, const Vector& fitted, const Vector& centre,
                      const std::vector<std::vector<std::size_t>>& folds);

}  // namespace dfsim
