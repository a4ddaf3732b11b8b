#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/catalog.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "studies/study_file.h"
#include "tools/report/json.h"
#include "tools/report/report.h"

namespace dfsim {
std::span<const EmbeddedFile> embedded_page();
}

namespace dfsim::report {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_inputs = 64;
constexpr std::size_t max_study_rows = 200'000;

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json json_of(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  const auto* number = std::get_if<double>(&cell);
  return number == nullptr ? Json() : Json(*number);
}

/// A column is a list of values, or one value if all rows have the same.
Json study_data(const fs::path& path, Study kind) {
  const hdf5::File file = hdf5::open_stored(path, std::string(name_of(kind)), study_format);
  if (const std::size_t rows = file.rows("rows"); rows > max_study_rows) {
    throw InputError(fmt::format("{} has {} rows, past a page's limit of {}", file.name(), with_commas(rows),
                                 with_commas(max_study_rows)));
  }
  const StudyTable table = read_study(path, kind);
  Json study{
      {"about", stored_object(file, "about")}, {"rows", table.rows.size()}, {"columns", Json::array()}};
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    Json values = Json::array();
    for (const Row& row : table.rows) values.push_back(json_of(row[column]));
    const bool varies = values.empty() ||
                        std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) != values.end();
    study["columns"].push_back(Json::array({table.columns[column], std::move(varies ? values : values[0])}));
  }
  return study;
}

Json data_of(const fs::path& path, double share) {
  const std::string kind = hdf5::File(path).kind();
  const std::optional<Study> study = study_of(kind);
  if (!study && kind != "trace") {
    throw InputError(path.string() + " is an HDF5 file, but not a dfsim trace, sweep, bench or validation");
  }
  try {
    Json data = study ? study_data(path, *study) : run_data(trace::Reader(path), share);
    data["kind"] = kind;
    return data;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{} is damaged: {}", path.string(), error.what()));
  }
}

/// The file's name without its extension, with as many of its folders as tell it from the others.
std::vector<std::string> labels_of(const std::vector<fs::path>& inputs) {
  const auto ending = [](const fs::path& path, std::ptrdiff_t parts) {
    const fs::path whole = fs::absolute(path).lexically_normal().replace_extension();
    fs::path end;
    for (auto part = std::prev(whole.end(), std::min(parts, std::distance(whole.begin(), whole.end())));
         part != whole.end(); ++part) {
      end /= *part;
    }
    return end.string();
  };
  std::vector<std::string> labels;
  for (const fs::path& input : inputs) {
    std::ptrdiff_t parts = 1;
    for (const fs::path& other : inputs) {
      if (&other == &input) continue;
      constexpr std::ptrdiff_t all = 1000;
      if (ending(input, all) == ending(other, all))
        throw InputError(fmt::format("{} and {} have the same name", input.string(), other.string()));
      while (ending(input, parts) == ending(other, parts)) ++parts;
    }
    labels.push_back(ending(input, parts));
  }
  return labels;
}

/// The case or trace that `baseline` means.
std::string resolve_baseline(const std::string& baseline, const Json& files,
                             const std::vector<fs::path>& inputs) {
  std::vector<std::string_view> valid;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const Json& file = files[index];
    if (file["kind"] == "trace") {
      valid.emplace_back(file["label"].get_ref<const std::string&>());
      if (inputs[index] == baseline) return file["label"];
    } else if (file["kind"] == "sweep" && file["about"].contains("cases")) {
      for (const Json& name : file["about"]["cases"]) {
        if (name.is_string()) valid.emplace_back(name.get_ref<const std::string&>());
      }
    }
  }
  if (std::ranges::count(valid, baseline) > 0) return baseline;
  throw InputError(fmt::format("--baseline {}: {}", baseline,
                               valid.empty() ? "it takes a sweep with named cases, or traces"
                                             : "no such case or trace. " + choices_for(baseline, valid)));
}

/// Inside a script element only `<` can end the data.
std::string for_a_script(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (const char letter : json) letter == '<' ? text += "\\u003c" : text += letter;
  return text;
}

}  // namespace

std::string json_string(std::string_view text) {
  return text_of(text);
}

Json stored_object(const hdf5::File& file, const std::string& name) {
  constexpr int max_depth = 32;
  const auto is_shallow = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > max_depth) file.reject(fmt::format("its text {} is nested too deeply", name));
    return true;
  };
  Json json = Json::parse(file.read_text(name).value_or(""), is_shallow, false);
  if (!json.is_object()) file.reject(fmt::format("its text {} is not a JSON object", name));
  return json;
}

void write_page(const std::vector<fs::path>& inputs, const std::string& baseline, const fs::path& output) {
  if (inputs.size() > max_inputs)
    throw InputError(fmt::format("{} files are past a page's limit of {}", inputs.size(), max_inputs));
  for (const fs::path& input : inputs) note_input(input);
  OutputFile file(output);
  Json data{{"version", DFSIM_VERSION}, {"causes", names_of<Cause>()}};
  const std::vector<std::string> labels = labels_of(inputs);
  for (std::size_t index = 0; index < inputs.size(); ++index)
    data["files"].emplace_back(data_of(inputs[index], 1 / real(inputs.size())))["label"] = labels[index];
  if (!baseline.empty()) data["baseline"] = resolve_baseline(baseline, data["files"], inputs);

  constexpr std::string_view slot = "\"@DATA@\"";
  std::string page(embedded_page().front().text);
  page.replace(page.find(slot), slot.size(), for_a_script(text_of(data)));
  file.write(page);
  file.commit();
}

}  // namespace dfsim::report
