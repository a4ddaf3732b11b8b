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

/// A column is a list of values, or one value if all rows have the same.
Json study_data(const fs::path& path, Study kind) {
  const hdf5::File file = open_study(path, kind);
  const std::size_t rows = file.rows("rows");
  if (rows > max_study_rows) {
    throw InputError(fmt::format("{} has {} rows, past a page's limit of {}", file.name(), with_commas(rows),
                                 with_commas(max_study_rows)));
  }
  if (!file.read_text("about")) file.reject("it lacks `about` or `rows`");
  Json study{{"about", stored_object(file, "about")}, {"rows", rows}, {"columns", Json::array()}};
  Json columns = read_columns(file);
  for (const auto& [name, values] : columns.items()) {
    const bool varies = values.empty() ||
                        std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) != values.end();
    study["columns"].push_back(Json::array({name, std::move(varies ? values : values[0])}));
  }
  return study;
}

Json data_of(const fs::path& path, double share) {
  const std::string kind = hdf5::File(path).kind();
  constexpr auto studies = names(Study{});
  const std::size_t study = std::ranges::find(studies, kind) - studies.begin();
  if (study == studies.size() && kind != "trace") {
    throw InputError(path.string() + " is an HDF5 file, but not a dfsim trace, sweep, bench or validation");
  }
  try {
    Json data =
        kind == "trace" ? run_data(trace::Reader(path), share) : study_data(path, static_cast<Study>(study));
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
  std::string json = text_of(data);
  // Inside a script element only `<` can end the data.
  replace_all(json, "<", "\\u003c");
  page.replace(page.find(slot), slot.size(), json);
  file.write(page);
  file.commit();
}

}  // namespace dfsim::report
