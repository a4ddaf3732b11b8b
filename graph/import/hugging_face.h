#pragma once

#include <filesystem>
#include <string>

#include "base/keys.h"

namespace dfsim {

/// The keys of a model file, below `section`. A JSON file, or a folder with a `config.json`, is a Hugging
/// Face configuration, of which only what shapes the text decoder is read. Any other file is YAML.
Keys read_model_file(const std::filesystem::path& file, const std::string& section);

}  // namespace dfsim
