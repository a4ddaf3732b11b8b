#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "mapping/program/timeline.h"
#include "sim/trace/hdf5.h"

namespace dfsim {

/// Goes up when a reader of the old layout would misread the new one. docs/trace.md describes it.
constexpr std::int64_t trace_format = 1;

/// Where a played step stands in the workload.
struct StepPlace {
  std::string name;
  double start_s = 0;
  double time_s = 0;
  double repeats = 1;  ///< Steps that it stands for.
};

/// Writes a trace. The file appears under its name only once `finish` has succeeded.
class TraceWriter {
 public:
  explicit TraceWriter(const std::filesystem::path& path);

  void add_step(const StepPlace& place, const Program& program, const Timeline& timeline,
                const std::vector<PortLoad>& loads, const System& system);
  /// `inputs` are the files that the scenario names, by key, so that the trace alone can repeat the run.
  void finish(const std::string& scenario, const std::string& results,
              const std::map<std::string, std::string>& inputs = {});

 private:
  std::int32_t name_id(const std::string& name);
  void add_tasks(const StepPlace& place, const Program& program, const Timeline& timeline);
  void add_transfers(const StepPlace& place, const Program& program, const Timeline& timeline);
  void add_packets(const StepPlace& place, const Timeline& timeline, const System& system);
  void add_resources(const StepPlace& place, const Program& program, const std::vector<PortLoad>& loads);
  void add_memory(const StepPlace& place, const Program& program, const Timeline& timeline,
                  const System& system);
  void add_folds(const StepPlace& place, const Program& program, const Timeline& timeline);

  OutputFile output_;
  hdf5::File file_;
  std::map<std::string, std::int32_t> names_;
  std::int32_t step_ = 0;
};

/// Opens a trace. Throws an InputError that names the file if it is damaged, foreign or of a newer format.
hdf5::File open_trace(const std::filesystem::path& path);

}  // namespace dfsim
