#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>
#include <memory>
#include <numeric>
#include <utility>

#include "base/encoding.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "base/yaml.h"
#include "studies/named_files.h"
#include "studies/search/search.h"
#include "studies/search/sensitivity.h"
#include "studies/sweep/sweep.h"
#include "studies/workers.h"
#include "tools/cli/commands.h"
#include "tools/cli/design_output.h"
#include "tools/cli/progress.h"
#include "tools/cli/signals.h"

namespace dfsim::cli {
namespace {

struct DesignArguments {
  std::vector<std::string> scenario;
  std::string output;
  int workers = 1;
  bool json = false;
  double factor = 2;
  bool restart = false;
  std::vector<std::string> show;
  /// The three steps of a sweep that is spread over machines.
  bool pending = false;
  std::vector<std::size_t> part;
  std::vector<std::string> take;
};

Status print_part(const Keys& study, const SweepSpace& space, const DesignArguments& arguments) {
  const std::size_t first = arguments.part[0];
  const std::size_t end = arguments.part[1];
  if (first >= end || end > space.size())
    throw InputError(fmt::format("--part {}:{}: expected FIRST:END within the {} points", first, end,
                                 with_commas(space.size())));
  std::vector<std::size_t> points(end - first);
  std::iota(points.begin(), points.end(), first);
  fmt::print("{}", Journal::heading(study));
  run_points(space, points, arguments.workers, [](const std::string& lines) { fmt::print("{}", lines); });
  return done;
}

Status print_pending(const std::vector<std::size_t>& points) {
  Json ranges = Json::array();
  for (const std::size_t point : points) {
    if (ranges.empty() || ranges.back()[1] != point) ranges.push_back({point, point});
    ranges.back()[1] = point + 1;
  }
  fmt::print("{}", to_line({{"pending", ranges}}));
  return done;
}

/// A line `{"lost": N}` says that point N ended the machines that ran it, and so is not to be run here.
std::optional<std::size_t> lost_point(const std::string& line, const SweepSpace& space) {
  if (!line.starts_with(R"({"lost":)")) return std::nullopt;
  const Json record = Json::parse(line, nullptr, false);
  if (!record.is_object() || !record["lost"].is_number_unsigned() || record["lost"] >= space.size())
    throw InputError(fmt::format("--take: {} names no point of the sweep", excerpt(line)));
  return record["lost"].get<std::size_t>();
}

void take(const SweepSpace& space, Journal& journal, const std::string& name,
          const std::function<void()>& advance) {
  std::ifstream file;
  if (name != "-") file.open(name);
  if (name != "-" && !file) throw InputError("--take: cannot read " + name);
  note_input(name);
  std::istream& in = name == "-" ? std::cin : file;
  const std::string source = name == "-" ? "standard input" : name;
  bool is_first = true;
  for (std::string line; std::getline(in, line);) {
    if (const std::optional<std::size_t> lost = lost_point(line, space)) {
      line = failed_point(space, *lost, "the workers that ran it died; it may have run out of memory");
    } else if (std::exchange(is_first, false) && (line.empty() || !Journal::begins_journal(line))) {
      throw InputError(fmt::format("--take: {} is not what `dfsim sweep --part` prints", source));
    }
    // A kill may have cut the last line short.
    if (!in.eof() && journal.add(line, source) > 0) advance();
  }
}

void finish_points(const SweepSpace& space, Journal& journal, const DesignArguments& arguments) {
  std::size_t finished = space.size() - journal.pending().size();
  if (finished > 0)
    fmt::print(stderr, "Going on from {} of {}.\n", with_commas(finished),
               counted(static_cast<Count>(space.size()), "point"));
  Progress progress(Progress::Of::study, "starting");
  progress.count(finished, space.size(), "point");
  const auto advance = [&] { progress.count(++finished, space.size(), "point"); };
  for (const std::string& name : arguments.take) take(space, journal, name, advance);
  run_points(space, journal.pending(), arguments.workers, [&](const std::string& lines) {
    journal.add(lines, "this sweep");
    advance();
  });
}

/// Runs a study that takes a RunCounter, and shows how far it is.
template <class Run>
auto counting_runs(const Run& study) {
  Progress progress(Progress::Of::study, "planning the runs");
  return study([&](std::size_t finished, std::size_t total) { progress.count(finished, total, "run"); });
}

Status print_answer(const Json& answer, bool json, void (*print)(const Json&)) {
  const bool fits = answer["status"] == "ok";
  if (json) {
    fmt::print("{}", to_text(answer));
  } else {
    fits ? print(answer) : fmt::print("Does not fit: {}\n", answer.value("reason", ""));
  }
  return fits ? done : does_not_fit;
}

Status sweep_command(const DesignArguments& arguments) {
  const Keys study = load_keys(arguments.scenario);
  const SweepSpace space(study);
  if (!arguments.part.empty()) return print_part(study, space, arguments);
  space.read_files();
  std::optional<std::filesystem::path> partial;
  if (!arguments.output.empty()) {
    check_table_output(arguments.output);
    partial = arguments.output + ".partial";
  }
  Journal journal(partial, study, space.size(), arguments.restart);
  if (arguments.pending) return print_pending(journal.pending());
  if (partial) say_on_interrupt("\ndfsim: interrupted; the same command goes on from the finished points\n");
  finish_points(space, journal, arguments);

  const ResultTable table = table_of(space, journal);
  if (table.statuses().value("invalid", std::size_t{0}) == table.size()) {
    journal.discard();
    throw InputError(
        fmt::format("no point of the sweep is valid. The first: {}", table.row(0).value("reason", "")));
  }
  for (const std::string& column : arguments.show) {
    if (!table.has(column)) fmt::print(stderr, "dfsim: no result has {}, so it is not shown.\n", column);
  }
  for (const Goal& goal : space.pareto().goals) {
    if (!table.has(goal.key) && table.statuses().contains("ok"))
      fmt::print(stderr, "dfsim: no result has {}, so no point is on the Pareto front.\n", goal.key);
  }
  const std::vector<std::string> files = sort_arguments(arguments.scenario).files;
  Json about{{"name", files.empty() ? "sweep" : std::filesystem::path(files.front()).stem().string()}};
  about.update(describe(space, table));
  about["study"] = to_yaml(study);
  if (partial) table.write(arguments.output, Study::sweep, about);
  arguments.json ? table.print_json(about) : print_sweep(table, about, arguments.show, !partial);
  journal.discard();
  return table.statuses().value("failed", std::size_t{0}) == table.size() ? failed : done;
}

Status search_command(const DesignArguments& arguments) {
  const Keys keys = load_keys(arguments.scenario);
  read_named_files(keys);
  const Json found = [&] {
    const Progress progress(Progress::Of::study, "searching");
    return search(keys, {.workers = arguments.workers, .for_a_person = true, .progress = Progress::note});
  }();
  return print_answer(found, arguments.json, print_search);
}

Status sensitivity_command(const DesignArguments& arguments) {
  const Keys keys = load_keys(arguments.scenario);
  read_named_files(keys);
  const Json ranked = counting_runs([&](const RunCounter& counter) {
    return sensitivity(keys, arguments.factor, arguments.workers, counter);
  });
  return print_answer(ranked, arguments.json, print_sensitivity);
}

Status bench_command(const DesignArguments& arguments) {
  const auto [systems, changes] = sort_arguments(arguments.scenario);
  if (systems.size() + (changes.has("system.base") ? 1 : 0) != 1)
    throw InputError("command line: expected one system, a preset or a file, and then KEY=VALUE changes");
  Keys keys = changes;
  for (const std::string& system : systems) keys.set("system.base", system, "command line");
  // Reading the system first marks its file as an input, which the output may not replace.
  read_scenario(keys.section("system"));
  read_named_files(keys);
  if (!arguments.output.empty()) check_table_output(arguments.output);
  try {
    const Bench results =
        counting_runs([&](const RunCounter& counter) { return bench(keys, arguments.workers, counter); });
    const ResultTable table(results.rows.size(), [&](std::size_t index) { return results.rows[index]; },
                            {"tier", "series", "x", "label"});
    if (!arguments.output.empty()) table.write(arguments.output, Study::bench, results.about);
    arguments.json ? table.print_json(results.about) : print_bench(results);
    return done;
  } catch (const DoesNotFit& refusal) {
    return print_answer({{"status", "does_not_fit"}, {"reason", refusal.what()}}, arguments.json,
                        [](const Json& /*none*/) {});
  }
}

}  // namespace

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
