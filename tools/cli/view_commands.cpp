#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "base/errors.h"
#include "sim/trace/hdf5.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/report/report.h"

namespace dfsim::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::vector<std::string> inputs;
  std::string output;
  std::string baseline;
  std::int64_t most_slices = 300'000;
};

/// `dfsim report -o *.h5` is an easy slip, which would replace the first of the files.
fs::path output_of(const Arguments& arguments) {
  if (hdf5::File::is_hdf5(arguments.output))
    throw InputError(arguments.output + " is an HDF5 file; choose another output");
  return arguments.output;
}

}  // namespace

void add_view_commands(CLI::App& app, Status& /*status*/) {
  const auto arguments = std::make_shared<Arguments>();

  CLI::App* page =
      app.add_subcommand("report", "Draw traces, sweeps, benches or validations on one HTML page");
  page->add_option("files", arguments->inputs, "HDF5 files that dfsim wrote")->required();
  page->add_option("-o,--output", arguments->output, "The page")->required();
  page->add_option("--baseline", arguments->baseline,
                   "The case of a sweep, or the trace, that speed-ups are over");
  page->callback([arguments] {
    {
      const Progress progress(Progress::Of::run, "writing the page");
      report::write_page({arguments->inputs.begin(), arguments->inputs.end()}, arguments->baseline,
                         output_of(*arguments));
    }
    fmt::print("{}\n", arguments->output);
  });

  CLI::App* perfetto = app.add_subcommand("export", "Write a trace as Chrome trace JSON, for Perfetto");
  perfetto->add_option("trace", arguments->inputs, "A trace")->required()->expected(1);
  perfetto->add_option("-o,--output", arguments->output, "The JSON file")->required();
  perfetto->add_option("--slices", arguments->most_slices, "Past so many, the shortest repeats are summed up")
      ->check(CLI::Range(1, 20'000'000))
      ->capture_default_str();
  perfetto->callback([arguments] {
    {
      const Progress progress(Progress::Of::run, "exporting");
      report::write_perfetto(arguments->inputs.front(), static_cast<double>(arguments->most_slices),
                             output_of(*arguments));
    }
    fmt::print("{}\n", arguments->output);
  });
}

}  // namespace dfsim::cli
