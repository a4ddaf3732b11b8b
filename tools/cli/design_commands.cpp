#include <CLI/CLI.hpp>
#include <memory>

#include "studies/workers.h"
#include "tools/cli/design.h"

namespace dfsim::cli {

void add_design_commands(CLI::App& app, Status& status) {
  const auto given = std::make_shared<DesignArguments>(DesignArguments{.workers = available_cores()});
  const auto command = [&](const char* name, const char* description, Status (*act)(const DesignArguments&),
                           const char* what = "scenario",
                           const char* help = "A scenario file, and KEY=VALUE changes to it") {
    CLI::App* added = app.add_subcommand(name, description);
    added->add_option(what, given->scenario, help);
    added->add_flag("--json", given->json, "Print JSON");
    added->add_option("-j,--jobs", given->workers, "Processes to use")
        ->type_name("N")
        ->check(CLI::Range(1, 1024));
    added->callback([&status, given, act] { status = act(*given); });
    return added;
  };

  CLI::App* sweep = command("sweep", "Run every point of a scenario's `sweep` block, for each of its `cases`",
                            sweep_command);
  sweep
      ->add_option("-o,--output", given->output,
                   "Write the table, as .csv or .h5; an interrupted sweep then goes on where it was")
      ->type_name("FILE");
  sweep->add_flag("--restart", given->restart, "Drop the finished points of an interrupted sweep");
  sweep->add_option("--show", given->show, "More columns to print, with commas between")
      ->type_name("KEYS")
      ->delimiter(',')
      ->allow_extra_args(false);
  const char* spread = "Over several machines";
  sweep->add_flag("--pending", given->pending, "Print the ranges of points that are still to run")
      ->group(spread);
  sweep->add_option("--part", given->part, "Run the points from FIRST up to END, and print them for --take")
      ->type_name("FIRST:END")
      ->delimiter(':')
      ->expected(2)
      ->allow_extra_args(false)
      ->excludes("--output", "--pending")
      ->group(spread);
  sweep
      ->add_option("--take", given->take,
                   "Take finished points from files of --part, or - for standard input")
      ->type_name("FILE")
      ->group(spread);

  command("search", "Find the best mapping that fits", search_command);
  command("sensitivity", "Rank what each hardware parameter would gain", sensitivity_command)
      ->add_option("--factor", given->factor, "How many times better each parameter is made")
      ->type_name("TIMES")
      ->check(CLI::Range(1.001, 1000.0))
      ->capture_default_str();
  command("bench", "Characterise a system by the two tiers of DABench-LLM", bench_command, "system",
          "A preset or a system file, and KEY=VALUE changes to it or to the workload")
      ->add_option("-o,--output", given->output, "Write the table, as .csv or .h5")
      ->type_name("FILE");
}

}  // namespace dfsim::cli
