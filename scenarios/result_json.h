#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "scenarios/run.h"

namespace dfsim {

using Json = nlohmann::ordered_json;

/// The result under the keys that users see.
Json to_json(const Result& result);
std::string to_json_text(const Result& result);

/// Indented, with bytes that are not UTF-8 replaced.
std::string to_text(const Json& json);
/// An integer while 64 bits hold it.
Json exact_number(Wide number);
/// The keys below `section`, nested, with numbers and flags as such.
Json section_to_json(const Keys& keys, const std::string& section);

}  // namespace dfsim
