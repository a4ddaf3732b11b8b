#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "arch/read_system.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "base/yaml.h"
#include "scenarios/evidence.h"
#include "scenarios/result_json.h"
#include "studies/study_file.h"
#include "studies/validation/calibrate.h"
#include "studies/validation/calibrated_files.h"
#include "studies/validation/choose_parameters.h"
#include "studies/validation/validate.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"

namespace dfsim::cli {
namespace {

std::vector<Measurement> measurements_of(const std::vector<std::string>& arguments) {
  const Arguments sorted = sort_arguments(arguments);
  return read_measurements(sorted.files, sorted.changes);
}

Json summary_json(const std::vector<double>& errors) {
  const ErrorSummary summary = summarise(errors);
  if (summary.rows == 0) return {{"rows", 0}};
  return {{"rows", summary.rows},
          {"mean_error", summary.mean},
          {"p90_error", summary.ninetieth},
          {"worst_error", summary.worst}};
}

/// A summary of the rows' `error` for each value of their `label`, in order of first appearance.
Json summaries(const Json& rows, const char* label, const char* error) {
  Json errors = Json::object();
  for (const Json& row : rows) {
    if (!row.contains(label)) continue;
    Json& list = errors[row[label].get<std::string>()];
    if (row.contains(error)) list.push_back(row[error]);
  }
  Json all = Json::array();
  for (const auto& [name, list] : errors.items()) {
    all.push_back({{label, name}});
    all.back().update(summary_json(list.is_null() ? std::vector<double>{} : list.get<std::vector<double>>()));
  }
  return all;
}

void print_summaries(const Json& all, const char* label) {
  if (all.empty()) return;
  fmt::print("\n{:28}{:>5}{:>9}{:>10}{:>9}\n", label, "rows", "mean", "9 in 10", "worst");
  for (const Json& summary : all) {
    fmt::print("{:28}{:5}", summary[label].get<std::string>(), summary["rows"].get<int>());
    if (summary.contains("mean_error")) {
      fmt::print("{:8.1f}%{:9.1f}%{:8.1f}%", 100 * summary["mean_error"].get<double>(),
                 100 * summary["p90_error"].get<double>(), 100 * summary["worst_error"].get<double>());
    }
    fmt::print("\n");
  }
}

Json labels_of(const Measurement& row) {
  Json json{{"id", row.id}, {"group", row.group}, {"metric", row.metric}};
  if (!row.grade.empty()) json["grade"] = row.grade;
  if (row.value > 0) json["measured"] = row.value;
  if (!row.note.empty()) json["note"] = row.note;
  return json;
}

void write_validation(OutputFile& output, const std::vector<Measurement>& measurements, Json json) {
  // A width makes a column one of texts even where all of its cells are empty.
  std::vector<StudyColumn> columns{{"id", 1},     {"group", 1}, {"grade", 1},   {"metric", 1}, {"measured"},
                                   {"simulated"}, {"error"},    {"verdict", 1}, {"reason", 1}, {"source", 1}};
  Json rows = std::move(json["rows"]);
  json.erase("rows");
  for (std::size_t index = 0; index < rows.size(); ++index) {
    rows[index]["source"] = measurements[index].source;
    for (StudyColumn& column : columns) {
      if (rows[index].contains(column.name)) column.note(rows[index][column.name]);
    }
  }
  write_study(output, Study::validation, json, columns, rows.size(),
              [&](std::size_t index) { return rows[index]; });
}

void print_parameters(const Calibration& calibration) {
  fmt::print("{:40}{:16}{:16}{:16}{}\n", "parameter", "of", "before", "after", "range");
  for (const Calibration::Parameter& parameter : calibration.parameters) {
    const Entry& entry = parameter.after;
    fmt::print("{:39} {:15} {:15} {:15} {} to {}{}\n", entry.key, holder_of(entry),
               parameter.before.entry().text, parameter.fitted ? entry.text : "not fitted", entry.low,
               entry.high, parameter.pinned ? "" : "  (the rows do not pin it down)");
  }
}

/// Returns the paths of the software's files. The system's comes last, since it names them.
std::vector<std::string> write_calibration(OutputFile& output, const Calibration& calibration,
                                           const std::string& path) {
  const std::vector<CalibratedFile> files = calibrated_files(calibration, path);
  std::vector<std::string> paths;
  for (const CalibratedFile& file : std::span(files).subspan(1)) {
    OutputFile software(file.path);
    software.write(file.text);
    software.commit();
    paths.push_back(file.path.string());
  }
  output.write(files.front().text);
  output.commit();
  return paths;
}

}  // namespace

Status validate_command(const StudyArguments& arguments) {
  const std::vector<Measurement> measurements = measurements_of(arguments.inputs);
  std::optional<OutputFile> output;
  if (!arguments.output.empty()) output.emplace(arguments.output);
  const double tolerance = arguments.tolerance.value_or(default_tolerance);
  const std::vector<Comparison> comparisons = compare_all(measurements, tolerance, arguments.workers);
  Json rows = Json::array();
  bool all_agree = true;
  if (!arguments.json)
    fmt::print("{:28}{:23}{:>11}{:>11}{:>9}  verdict\n", "id", "metric", "measured", "simulated", "error");
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    const Measurement& row = measurements[index];
    const Comparison& comparison = comparisons[index];
    all_agree = all_agree && (comparison.verdict == Verdict::agrees || !row.is_sound());
    Json& json = rows.emplace_back(labels_of(row));
    if (comparison.simulated)
      json.update({{"simulated", *comparison.simulated}, {"error", comparison.error}});
    json["verdict"] = name_of(comparison.verdict);
    if (!comparison.remark.empty()) json["reason"] = comparison.remark;
    if (arguments.json) continue;
    const std::string metrics =
        comparison.simulated ? fmt::format("{:11.4g}{:+8.1f}%", *comparison.simulated, 100 * comparison.error)
                             : "";
    fmt::print("{:27} {:23}{:>11}{:20}  {}{}\n", row.id, row.metric,
               row.value > 0 ? fmt::format("{:.4g}", row.value) : "", metrics, name_of(comparison.verdict),
               row.is_sound() ? "" : " (grade C)");
    if (!comparison.remark.empty()) fmt::print("    {}\n", comparison.remark);
  }
  // A group that has sound rows is scored on those alone.
  Json scored = rows;
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    const auto is_sound_peer = [&](const Measurement& other) {
      return other.group == measurements[index].group && other.is_sound();
    };
    if (!measurements[index].is_sound() && std::ranges::any_of(measurements, is_sound_peer))
      scored[index].erase("error");
  }
  const Json json{{"rows", rows},
                  {"groups", summaries(scored, "group", "error")},
                  {"grades", summaries(rows, "grade", "error")},
                  {"tolerance", tolerance}};
  const bool none_valid =
      std::ranges::count(comparisons, Verdict::invalid, &Comparison::verdict) == std::ssize(comparisons);
  if (output && !none_valid) write_validation(*output, measurements, json);
  if (arguments.json) {
    fmt::print("{}", to_text(json));
  } else {
    print_summaries(json["groups"], "group");
    print_summaries(json["grades"], "grade");
  }
  if (none_valid) throw InputError("no row is valid. The first: " + comparisons.front().remark);
  return all_agree || !arguments.tolerance ? done : failed;
}

Status calibrate_command(const StudyArguments& arguments) {
  const CalibrationOptions options{arguments.system, arguments.fit, arguments.afresh, arguments.workers,
                                   Progress::note};
  std::vector<Measurement> measurements = measurements_of(arguments.inputs);
  // Reading the system first marks its file as an input, which the output may not replace.
  system_catalog().resolve(options.system);
  std::optional<OutputFile> output;
  if (!arguments.output.empty()) output.emplace(arguments.output);
  const Calibration calibration = [&] {
    const Progress progress(Progress::Of::study, "fitting");
    return calibrate(std::move(measurements), options);
  }();
  std::vector<std::string> software_files;
  if (output) software_files = write_calibration(*output, calibration, arguments.output);

  Json json{{"system", options.system},         {"configurations", calibration.configurations},
            {"left_out", calibration.left_out}, {"runs", calibration.runs},
            {"software_files", software_files}, {"parameters", Json::array()},
            {"unpinned", Json::array()}};
  for (const Calibration::Parameter& parameter : calibration.parameters) {
    const Entry& entry = parameter.after;
    json["parameters"].push_back({{"key", entry.key},
                                  {"of", holder_of(entry)},
                                  {"before", parameter.before.entry().text},
                                  {"value", entry.text},
                                  {"range", Json::array({entry.low, entry.high})},
                                  {"fitted", parameter.fitted},
                                  {"pinned", parameter.pinned},
                                  {"origin", entry.origin}});
    if (!parameter.pinned) json["unpinned"].push_back(entry.key);
  }
  std::array<std::vector<double>, 3> errors;
  for (const Calibration::Row& row : calibration.rows) {
    json["rows"]
        .emplace_back(labels_of(row.measurement))
        .update(
            {{"error_before", row.before}, {"error", row.after}, {"cross_validated_error", row.held_out}});
    errors[0].push_back(row.before);
    errors[1].push_back(row.after);
    errors[2].push_back(row.held_out);
  }
  json["fit_error"] = summarise(errors[1]).mean;
  if (calibration.configurations > 1) {
    json["cross_validated_error"] = summarise(errors[2]).mean;
    json["groups"] = summaries(json["rows"], "group", "cross_validated_error");
  }
  json["evidence"] = to_yaml(calibration.evidence, "system.validation");
  json["usual_covers"] = usual_covers();
  if (arguments.json) {
    fmt::print("{}", to_text(json));
    return done;
  }
  print_parameters(calibration);
  for (const std::string& row : calibration.left_out) fmt::print("Left out: {}\n", row);
  for (const std::string& file : software_files) fmt::print("Software: {}\n", file);
  fmt::print("\nMean error over {}: {:.1f}% before, {:.1f}% after.\n",
             counted(std::ssize(calibration.rows), "row"), 100 * summarise(errors[0]).mean,
             100 * summarise(errors[1]).mean);
  if (calibration.configurations > 1) {
    fmt::print("Cross-validated, leaving out each of {} configurations in turn: {:.1f}%.\n",
               calibration.configurations, 100 * summarise(errors[2]).mean);
    print_summaries(json["groups"], "group");
  } else {
    fmt::print("The rows are all of one configuration, so the fit cannot be cross-validated.\n");
  }
  return done;
}

}  // namespace dfsim::cli
