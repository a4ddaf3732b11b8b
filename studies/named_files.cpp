#include "studies/named_files.h"

#include "arch/read_system.h"
#include "base/errors.h"
#include "base/limits.h"
#include "graph/transformer/model.h"
#include "scenarios/read_workload.h"

namespace dfsim {

void read_named_files(const Axis& axis) {
  if (type_of_key(axis.key()).kind != Type::Kind::text) return;
  for (const std::string& value : axis.values()) {
    Keys keys;
    axis.apply(value, keys);
    read_named_files(keys);
  }
}

void read_named_files(const Keys& keys) {
  try {
    for (const Axis& axis : read_axes(keys, "search.over")) read_named_files(axis);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): The search that reads the axis reports it.
  }
  for (const Entry& entry : keys) {
    if (entry.unset) continue;
    const auto read_base = [&](const Catalog& catalog, const char* key) {
      Entry base = entry;
      base.key = key;
      Keys alone;
      alone.set(std::move(base));
      catalog.resolve(alone);
    };
    try {
      if (entry.key == "system.base") read_base(system_catalog(), "system.base");
      if (entry.key == "software.base") read_base(software_catalog(), "software.base");
      if (entry.key == "model.base" || entry.key == std::string(draft_section) + ".base")
        read_base(model_catalog(), "model.base");
      if (entry.key == "workload.file") read_named_file(entry, limits::noc_trace_bytes);
      if (entry.key == "mapping.file") read_named_file(entry, limits::listing_bytes);
    } catch (const InputError&) {
      continue;
    }
  }
}

}  // namespace dfsim
