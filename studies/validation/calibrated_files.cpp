#include "studies/validation/calibrated_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "arch/software.h"
#include "base/text.h"
#include "base/yaml.h"
#include "scenarios/scenario.h"

namespace dfsim {
namespace {

using Profiles = std::map<std::string, Keys>;

const std::string& software_name(const Calibration::Row& row) {
  return row.machine.find("software.name")->text;
}

bool is_software_preset(std::string_view name) {
  return std::ranges::any_of(software_catalog().names(),
                             [&](std::string_view preset) { return same_name(preset, name); });
}

/// A preset's cost gives way to the software's, but would win once it stands in a file.
void drop_replaced_costs(Keys& system, const std::vector<Calibration::Row>& rows) {
  for (const Entry& entry : rows.front().machine) {
    const std::optional<std::string> over = system_key_over(entry.key);
    const auto replaces = [&](const Calibration::Row& row) { return row.machine.has(entry.key); };
    if (over && system.has(*over) && system.find(*over)->is_preset() && std::ranges::all_of(rows, replaces))
      system.erase(*over);
  }
}

/// A cost that all rows share goes below `system`. Returns the profiles that have other fitted values.
Profiles place_fitted_values(Keys& system, const Calibration& calibration) {
  Profiles profiles;
  for (const Calibration::Parameter& parameter : calibration.parameters) {
    if (!parameter.fitted) continue;
    const auto reaches = [&](const Calibration::Row& row) { return parameter.before.is_in(row.machine); };
    Entry entry = parameter.after;
    if (is_within(entry.key, "system")) {
      if (parameter.before.is_in(calibration.system)) system.set(entry);
    } else if (const auto over = system_key_over(entry.key);
               over && std::ranges::all_of(calibration.rows, reaches)) {
      entry.key = *over;
      system.set(entry);
    } else {
      for (const Calibration::Row& row : calibration.rows) {
        if (reaches(row))
          profiles.try_emplace(software_name(row), row.machine.section("software")).first->second.set(entry);
      }
    }
  }
  return profiles;
}

}  // namespace

std::vector<CalibratedFile> calibrated_files(const Calibration& calibration,
                                             const std::filesystem::path& path) {
  Keys system = calibration.system;
  drop_replaced_costs(system, calibration.rows);
  Profiles profiles = place_fitted_values(system, calibration);
  std::map<std::string, std::map<std::string, int>> votes;
  for (const Calibration::Row& row : calibration.rows) {
    const std::string& name = software_name(row);
    if (!is_software_preset(name)) profiles.try_emplace(name, row.machine.section("software"));
    // A default that was not fitted stays as it is, since a design's depends on the workload.
    if (!profiles.contains(name) && !row.measurement.keys.has("software.base")) continue;
    const bool trains = read_scenario(row.measurement.keys).job.workload.trains();
    ++votes[trains ? "system.software.training" : "system.software.inference"][name];
  }

  const auto file_for = [&](std::string name) {
    std::ranges::replace(name, '/', '-');
    return fmt::format("{}.{}.yaml", path.stem().string(), name);
  };
  for (const char* key : {"system.software.training", "system.software.inference"}) {
    std::string name;
    if (votes.contains(key)) {
      name = std::ranges::max_element(votes[key], {}, [](const auto& vote) { return vote.second; })->first;
    } else if (const Entry* own = system.find(key)) {
      name = is_software_preset(own->text) ? own->text
                                           : std::filesystem::absolute(own->folder / own->text).string();
      const std::string own_name = software_catalog().resolve(name).find("software.name")->text;
      if (profiles.contains(own_name)) name = own_name;
    } else {
      continue;
    }
    system.set(key, profiles.contains(name) ? file_for(name) : name);
  }
  system.erase("system.validation");
  system.merge(calibration.evidence);

  std::vector<CalibratedFile> files{{path, to_yaml(system, "system")}};
  for (const auto& [name, keys] : profiles)
    files.push_back({path.parent_path() / file_for(name), to_yaml(keys, "software")});
  return files;
}

}  // namespace dfsim
