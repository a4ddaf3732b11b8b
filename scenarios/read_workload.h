#pragma once

#include "arch/system.h"
#include "base/schema.h"
#include "base/yaml.h"
#include "graph/workload.h"

namespace dfsim {

/// The section of the draft model's keys.
constexpr std::string_view draft_section = "workload.speculative.draft";

/// Where a trace keeps the text of the file that a key names.
std::string stored_name(std::string key);
/// The file that an entry names. The scenario of a trace has that trace as its folder, and finds it there.
Listing read_named_file(const Entry& entry, std::size_t max_bytes);

const Schema& workload_schema();

/// Reads the `workload` section, and adds to `keys` the defaults that it takes and the resolved `model`.
Workload read_workload(Keys& keys, const Keys& model, const System& system);

}  // namespace dfsim
