#include "tools/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "base/errors.h"
#include "scenarios/studies/workers.h"
#include "tools/cli/commands.h"

namespace dfsim::cli {
namespace {

int dispatch(int argc, char** argv) {
  CLI::App app("dfsim simulates dataflow AI accelerators. Try: dfsim run system=cs2 model=gpt2-small",
               "dfsim");
  app.set_version_flag("--version", "dfsim " DFSIM_VERSION);
  app.require_subcommand(1);
  Status status = done;
  bool json = false;
  const auto command = [&](const char* name, const char* description) {
    CLI::App* added = app.add_subcommand(name, description);
    added->add_flag("--json", json, "Print JSON");
    return added;
  };

  RunArguments run;
  CLI::App* run_app = command("run", "Simulate one scenario and print a summary");
  run_app->add_option("scenario", run.scenario, "A scenario file or a trace, and KEY=VALUE changes to it");
  run_app->add_option("-o,--output", run.trace, "Write an HDF5 trace");
  run_app->add_option("--graph", run.graph, "Write the graph of operators as Graphviz DOT");
  run_app->add_option("--mapped-graph", run.mapped_graph, "Write it as it is sharded, cut and placed");
  run_app->add_option("--save-mapping", run.mapping,
                      "Write the mapping, to be edited and replayed with mapping.file");
  run_app->add_flag("--range", run.range,
                    "Also carry the ranges of the system's estimates through to the time");
  run_app->callback([&] {
    run.json = json;
    status = run_command(run);
  });

  StudyArguments study{.workers = available_cores()};
  const auto study_command = [&](const char* name, const char* description,
                                 Status (*act)(const StudyArguments&)) {
    CLI::App* added = command(name, description);
    added->add_option("measurements", study.inputs,
                      "CSV files (by default those that ship), and KEY=VALUE changes to every row");
    added->add_option("-j,--jobs", study.workers, "Processes to use")->check(CLI::Range(1, 1024));
    added->callback([&, act] {
      study.json = json;
      status = act(study);
    });
    return added;
  };
  CLI::App* validate =
      study_command("validate", "Compare measured figures with simulated ones", validate_command);
  validate->add_option("-o,--output", study.output, "Write an HDF5 file for `dfsim report`");
  validate
      ->add_option("--tolerance", study.tolerance,
                   "The error that still agrees (0.1 is 10%); exit with 1 if a row does not")
      ->check(CLI::Range(0.0, 1000.0));
  CLI::App* calibrate =
      study_command("calibrate", "Fit a system's uncertain figures to measurements", calibrate_command);
  calibrate->add_option("--system", study.system, "A preset or a system file")->required();
  calibrate->add_option("-o,--output", study.output, "Write the fitted system");
  calibrate->add_option("--fit", study.fit, "The keys to fit, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false);
  calibrate->add_flag("--afresh", study.afresh, "Put what the rows leave open in the middle of its range");

  add_design_commands(app, status);
  add_view_commands(app, status);

  command("list", "List the systems, models and strategies")->callback([&] { status = list_command(json); });

  std::string what;
  std::vector<std::string> name;
  CLI::App* show = command("show", "Show a system or a model in full");
  show->add_option("what", what)->required()->check(CLI::IsMember({"system", "model"}));
  show->add_option("name", name, "A preset or a file, and KEY=VALUE changes to it")->required();
  show->callback([&] { status = show_command(what, name, json); });

  app.add_subcommand("keys", "Print the reference of all scenario keys")->callback([&] {
    status = keys_command();
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::RequiredError& error) {
    std::cerr << "dfsim: " << error.what() << "\n\n" << app.help();
    return bad_input;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : bad_input;
  }
  if (std::fflush(stdout) != 0) throw RunError("cannot write to standard output");
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const InputError& error) {
    std::cerr << "dfsim: " << error.what() << '\n';
    return bad_input;
  } catch (const std::exception& error) {
    std::cerr << "dfsim: " << error.what() << '\n';
    return failed;
  }
}

}  // namespace dfsim::cli
