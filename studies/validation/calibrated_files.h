#pragma once

#include <filesystem>
#include <vector>

#include "studies/validation/calibrate.h"

namespace dfsim {

struct CalibratedFile {
  std::filesystem::path path;
  std::string text;
};

/// The system's file at `path`, which comes first, and beside it a file for each software with fitted values
/// that the system's cannot hold. The system's default software is that of most of the rows.
std::vector<CalibratedFile> calibrated_files(const Calibration& calibration,
                                             const std::filesystem::path& path);

}  // namespace dfsim
