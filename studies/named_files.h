#pragma once

#include "base/keys.h"

namespace dfsim {

/// Reads the files that the keys name, and their bases, so that an InputSnapshot holds them as they were when
/// a study began. A file that is wrong is left for the runs that use it to report.
void read_named_files(const Keys& keys);

}  // namespace dfsim
