#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/files.h"
#include "sim/trace/tables.h"
#include "sim/trace/timeline.h"

namespace dfsim {

/// Goes up when a reader of the old layout would misread the new one. docs/trace.md describes it.
constexpr std::int64_t trace_format = 1;

/// Where a simulated step lies in the workload.
struct StepPlace {
  std::string name;
  double start_s = 0;
  double time_s = 0;
  double repeats = 1;  ///< How many of the workload's steps it stands for.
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
  class StepWriter;
  trace::Name name_id(const std::string& name);

  OutputFile output_;
  hdf5::File file_;
  std::unordered_map<std::string, trace::Name> names_;
  /// Rows so far, of the tables that `parts` and `calls` point into.
  struct {
    Count steps, tasks, transfers, calls, jumps, parts;
  } written_{};
};

/// Opens a trace. Throws an InputError that names the file if it is damaged, foreign or of a newer format.
hdf5::File open_trace(const std::filesystem::path& path);

}  // namespace dfsim
