#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "sim/trace/reader.h"

namespace dfsim::report {

using Json = nlohmann::ordered_json;

/// A JSON string. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);
/// A text of the file that has to be a JSON object.
Json stored_object(const hdf5::File& file, const std::string& name);

/// What the page draws of a run. `share` is its part of the room on the page.
Json run_data(const trace::Reader& trace, double share);

}  // namespace dfsim::report
