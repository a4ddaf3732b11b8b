#include "tools/cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <iostream>

#include "base/encoding.h"
#include "base/errors.h"
#include "base/input_snapshot.h"
#include "base/text.h"
#include "studies/workers.h"
#include "tools/cli/commands.h"
#include "tools/cli/signals.h"

namespace dfsim::cli {
namespace {

constexpr const char* first_steps = R"(Examples:
  dfsim run system=cs2 model=gpt2-small workload.kind=train workload.batch=256
  dfsim run my-scenario.yaml -o trace.h5 && dfsim report trace.h5 -o report.html
  dfsim list

`dfsim COMMAND --help` explains a command.
Exit status: 0 done, 1 a failed run or check, 2 bad input, 3 the scenario does not fit.)";

constexpr const char* run_steps =
    R"(The keys that most runs set (`dfsim keys` has all, `dfsim list` the names):
  system=NAME|FILE            The machine; by default generic
  chips=N|auto                How many of its chips
  model=NAME|FILE             A preset, a model file or a config.json; by default gpt2-small
  workload.kind=KIND          train, prefill (the default), decode, generate, matmul, ...
  workload.batch=N            Sequences, of workload.seq_len tokens each

Examples:
  dfsim run system=h100 model=llama-3.1-70b chips=4 workload.kind=decode workload.batch=32
  dfsim run my-scenario.yaml 'system.clock=1.2 GHz' --json)";

/// Leaves out CLI11's names of types, which say little, and shows files as such.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    std::string text;
    if (option->nonpositional() && option->get_items_expected_max() > 0) {
      const std::string type = option->get_type_name();
      text = " " + type.substr(0, type.find(':'));
      if (option->check_lname("output")) text = " FILE";
      if (text == " INT" || text == " UINT") text = " N";
      if (text == " FLOAT") text = " NUMBER";
    }
    if (!option->get_default_str().empty()) text += " (" + option->get_default_str() + ")";
    return text;
  }
};

void reject_unknown_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) names.emplace_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  const bool is_scenario = word.find_first_of("=.") != std::string_view::npos;
  throw InputError(fmt::format("unknown command '{}'. {}", excerpt(word),
                               is_scenario ? "Did you mean 'dfsim run ...'?" : choices_for(word, names)));
}

int dispatch(int argc, char** argv) {
  CLI::App app("dfsim simulates dataflow AI accelerators: how long a workload takes, and what limits it.\n",
               "dfsim");
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.group("Commands");
  app.set_version_flag("--version", "dfsim " DFSIM_VERSION, "Print the version and exit");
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
  run_app->add_option("-o,--output", run.trace, "Write an HDF5 trace, for `dfsim report` and `dfsim export`");
  run_app->add_option("--graph", run.graph, "Write the graph of operators as Graphviz DOT")
      ->type_name("FILE");
  run_app->add_option("--mapped-graph", run.mapped_graph, "Write that graph as it is sharded, cut and placed")
      ->type_name("FILE");
  run_app
      ->add_option("--save-mapping", run.mapping,
                   "Write the mapping, to be edited and replayed with mapping.file")
      ->type_name("FILE");
  run_app->footer(run_steps);
  run_app->add_flag("--range", run.range,
                    "Also show how far the system's uncertain parameters could move the time");
  run_app->callback([&] {
    run.json = json;
    status = run_command(run);
  });

  add_design_commands(app, status);
  add_view_commands(app, status);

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
      study_command("validate", "Compare measurements with simulated results", validate_command);
  validate->add_option("-o,--output", study.output, "Write an HDF5 file for `dfsim report`");
  validate
      ->add_option("--tolerance", study.tolerance,
                   "The error that still agrees (0.1 is 10%); exit with 1 if a row does not")
      ->check(CLI::Range(0.0, 1000.0));
  CLI::App* calibrate =
      study_command("calibrate", "Fit a system's uncertain parameters to measurements", calibrate_command);
  calibrate->add_option("--system", study.system, "A preset or a system file")
      ->type_name("NAME|FILE")
      ->required();
  calibrate->add_option("-o,--output", study.output, "Write the fitted system");
  calibrate->add_option("--fit", study.fit, "The keys to fit, with commas between")
      ->type_name("KEYS")
      ->delimiter(',')
      ->allow_extra_args(false);
  calibrate->add_flag("--afresh", study.afresh, "Put what the rows leave open in the middle of its range");

  command("list", "List the systems, software, models and strategies")->callback([&] {
    status = list_command(json);
  });

  std::string what;
  std::vector<std::string> name;
  CLI::App* show = command("show", "Show a system, a software or a model in full");
  show->add_option("what", what, "system, software or model")
      ->required()
      ->check(CLI::IsMember({"system", "software", "model"}));
  show->add_option("name", name, "A preset or a file, and KEY=VALUE changes to it")->required();
  show->callback([&] { status = show_command(what, name, json); });

  std::string word;
  bool json_schema = false;
  CLI::App* keys = app.add_subcommand("keys", "Print the reference of scenario keys");
  keys->add_option("word", word, "Only the keys that mention it, such as noc");
  keys->add_flag("--json-schema", json_schema, "Print a JSON Schema, for editors")->excludes("word");
  keys->callback([&] { status = json_schema ? json_schema_command() : keys_command(word); });

  // Last, or the commands would inherit it.
  app.footer(first_steps);
  if (argc < 2) {
    std::cerr << app.help();
    return bad_input;
  }
  if (std::string_view(argv[1]) == "help") {
    if (argc > 2) reject_unknown_command(app, argv[2]);
    std::cout << (argc > 2 && argv[2][0] != '-' ? app.get_subcommand(argv[2])->help("dfsim") : app.help());
    return done;
  }
  reject_unknown_command(app, argv[1]);
  // As from a shell variable that is not set. `-o ""` would write nothing.
  for (int index = 2; index < argc; ++index) {
    if (*argv[index] == '\0')
      throw InputError(fmt::format("the argument after '{}' is empty", excerpt(argv[index - 1])));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::RequiredError& error) {
    std::cerr << "dfsim: " << error.what() << "\n\n" << app.help();
    return bad_input;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError(fmt::format("{}. Try --help", error.what()));
    return app.exit(error);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw RunError("cannot write to standard output");
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  handle_signals();
  try {
    const InputSnapshot snapshot;
    return dispatch(argc, argv);
  } catch (const InputError& error) {
    std::cerr << "dfsim: " << error.what() << '\n';
    return bad_input;
  } catch (const std::bad_alloc&) {
    std::cerr << "dfsim: out of memory\n";
    return failed;
  } catch (const std::exception& error) {
    std::cerr << "dfsim: " << error.what() << '\n';
    return failed;
  }
}

}  // namespace dfsim::cli
