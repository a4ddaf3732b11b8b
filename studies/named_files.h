#pragma once

#include "studies/axis.h"

namespace dfsim {

/// Reads the files that the keys name, those of `search.over` too, and their bases, so that an InputSnapshot
/// holds them as they were when a study began. A file that is wrong is left for the runs that use it to
/// report.
void read_named_files(const Keys& keys);
/// The same for each value of an axis.
void read_named_files(const Axis& axis);

}  // namespace dfsim
