#include "tools/cli/design_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"

namespace dfsim::cli {
namespace {

constexpr std::size_t few_rows = 40;

std::string metric_text(std::string_view key, double number) {
  if (key.ends_with("flops_per_s")) return with_prefix(number, "FLOP/s");
  if (key.ends_with("_s") && !key.ends_with("_per_s")) return to_text(Seconds(number));
  if (key.starts_with("peak_memory_bytes") || key.ends_with("_bytes")) return with_prefix(number, "B");
  if (key.ends_with("_j")) return with_prefix(number, "J");
  if (key.ends_with("_w")) return with_prefix(number, "W");
  if (key == "area_m2") return with_commas(std::llround(number * 1e6)) + " mm²";
  if (key == "speedup" || key == "speedup_after_others") return fmt::format("{:.2f}x", number);
  if (key == "allocation_ratio" || key == "share_of_peak" || key == "expected_error")
    return fmt::format("{:.1f}%", 100 * number);
  return std::abs(number) >= 999.5 && std::abs(number) < 1e15 ? with_commas(std::llround(number))
                                                              : fmt::format("{:.3g}", number);
}

std::string cell_of(const Json& row, const std::string& key) {
  const auto cell = row.find(key);
  if (cell == row.end()) return "";
  return cell->is_number() ? metric_text(key, cell->get<double>()) : cell_text(*cell);
}

/// Prints the columns in which any row has something, with a row's reason at its end.
void print_rows(std::size_t count, const std::function<Json(std::size_t)>& row_at,
                std::vector<std::string> columns) {
  std::vector<std::size_t> widths(columns.size());
  for (std::size_t index = 0; index < count; ++index) {
    const Json row = row_at(index);
    for (std::size_t column = 0; column < columns.size(); ++column)
      widths[column] = std::max(widths[column], cell_of(row, columns[column]).size());
  }
  const auto print_line = [&](const auto& text_of, const std::string& rest) {
    std::string line;
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const bool repeats = std::ranges::find(columns, columns[column]) !=
                           columns.begin() + static_cast<std::ptrdiff_t>(column);
      if (widths[column] > 0 && !repeats)
        line += fmt::format("{:{}}  ", text_of(columns[column]),
                            std::max(widths[column], columns[column].size()));
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}{}\n", line, rest);
  };
  print_line([](const std::string& column) { return column; }, "");
  for (std::size_t index = 0; index < count; ++index) {
    const Json row = row_at(index);
    print_line([&](const std::string& column) { return cell_of(row, column); },
               row.contains("reason")
                   ? fmt::format("  {}: {}", cell_of(row, "status"), cell_of(row, "reason"))
                   : "");
  }
}

void print_rows(const std::vector<Json>& rows, const std::vector<std::string>& columns) {
  print_rows(rows.size(), [&](std::size_t index) { return rows[index]; }, columns);
}

/// "dp=2 tp=4", of a flat object.
std::string assignments(const Json& values) {
  std::string text;
  for (const auto& [key, value] : values.items())
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, cell_of(values, key));
  return text;
}

/// "3x2 1" for [2, 2, 2, 1].
std::string in_runs(const Json& counts) {
  std::vector<std::string> runs;
  for (auto first = counts.begin(); first != counts.end();) {
    const auto end = std::find_if(first, counts.end(), [&](const Json& count) { return count != *first; });
    runs.push_back(end - first > 1 ? fmt::format("{}x{}", end - first, first->dump()) : first->dump());
    first = end;
  }
  return fmt::format("{}", fmt::join(runs, " "));
}

void print_notes(const Json& result) {
  for (const Json& note : result.value("notes", Json::array()))
    fmt::print("Note: {}\n", note.get<std::string>());
}

/// An argument as a shell takes it.
std::string quoted(const std::string& argument) {
  if (argument.find_first_of(" []{}*?$&|;<>()#'\"\\`~!") == std::string::npos) return argument;
  std::string text = "'";
  for (const char letter : argument) text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return text + "'";
}

/// The axes, what a search or chips=auto chose, the main results, and the price if it varies.
std::vector<std::string> sweep_columns(const ResultTable& table, const Json& about,
                                       const std::vector<std::size_t>& shown,
                                       const std::vector<std::string>& more) {
  std::vector<std::string> columns{"case"};
  std::map<std::string, std::set<double>> values;
  std::vector<std::string> chosen;
  for (const std::size_t index : shown) {
    const Json row = table.row(index);
    if (row["status"] != "ok") continue;
    for (const char* key : {"chips", "mapping.dp", "mapping.tp", "mapping.pp", "cost_usd"})
      values[key].insert(metric_of(row, key).value_or(0));
    for (const auto& [key, cell] : row.items()) {
      if (key.starts_with("search.chosen.") && std::ranges::count(chosen, key) == 0) chosen.push_back(key);
    }
  }
  const auto add_if_varied = [&](const char* key) {
    if (values[key].size() > 1) columns.emplace_back(key);
  };
  for (const Json& axis : about["axes"]) columns.push_back(axis["key"]);
  columns.insert(columns.end(), chosen.begin(), chosen.end());
  for (const char* key : {"chips", "mapping.dp", "mapping.tp", "mapping.pp"}) add_if_varied(key);
  columns.insert(columns.end(), {"time_s", "tokens_per_s"});
  for (const Json& goal : about["pareto"]) columns.push_back(goal["key"]);
  add_if_varied("cost_usd");
  columns.insert(columns.end(), more.begin(), more.end());
  columns.insert(columns.end(), {"bottleneck", "pareto"});
  return columns;
}

}  // namespace

void print_sweep(const ResultTable& table, const Json& about, const std::vector<std::string>& more_columns,
                 bool all) {
  std::vector<std::size_t> shown;
  const auto on_front = static_cast<std::size_t>(std::ranges::count(table.front(), true));
  all = all || table.size() <= few_rows;
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (all || (on_front > 0 && on_front <= few_rows && table.front()[index])) shown.push_back(index);
  }
  const auto row_at = [&](std::size_t index) {
    Json row = table.row(shown[index]);
    row["pareto"] = row.value("pareto", 0) == 1 ? "*" : "";
    // An axis is shown as it was typed, not rounded.
    for (const Json& axis : about["axes"]) {
      if (const auto cell = row.find(axis["key"]); cell != row.end() && cell->is_number())
        *cell = cell->dump();
    }
    return row;
  };
  if (!shown.empty()) print_rows(shown.size(), row_at, sweep_columns(table, about, shown, more_columns));

  std::vector<std::string> counts;
  for (const auto& [status, count] : table.statuses().items())
    counts.push_back(fmt::format("{} {}", with_commas(count.get<Count>()), status));
  fmt::print("{}{}: {}{}.\n", shown.empty() ? "" : "\n", counted(static_cast<Count>(table.size()), "point"),
             fmt::join(counts, ", "),
             table.front().empty() ? "" : fmt::format("; {} on the Pareto front", with_commas(on_front)));
  if (const std::optional<std::size_t> point = table.first_error(); point && !all) {
    const Json row = table.row(*point);
    fmt::print("The first error, at point {}: {}\n", *point, cell_of(row, "reason"));
  }
}

void print_search(const Json& found) {
  const Json& search = found["search"];
  std::vector<Json> rows;
  std::vector<std::string> columns{"rank", search["objective"], "time_s", "tokens_per_s_per_user"};
  const Json limits = search.value("limits", Json::object());
  for (const auto& [key, limit] : limits.items()) columns.push_back(key);
  const auto add = [&](const Json& result) {
    Json& row = rows.emplace_back(Json{{"rank", rows.size() + 1}});
    for (const std::string argument : result["arguments"]) {
      if (argument.starts_with("engine.")) continue;
      const std::size_t equals = argument.find('=');
      const std::size_t start = argument.starts_with("mapping.") ? argument.find('.') + 1 : 0;
      columns.push_back(argument.substr(start, equals - start));
      row[columns.back()] = argument.substr(equals + 1);
      if (columns.back() == "layers_per_stage")
        row[columns.back()] = in_runs(result["mapping"]["layers_per_stage"]);
    }
    add_to_row(row, result);
  };
  add(found);
  std::ranges::for_each(found["runners_up"], add);
  std::stable_partition(columns.begin(), columns.end(),
                        [](const std::string& column) { return column != "layers_per_stage"; });
  print_rows(rows, columns);
  std::vector<std::string> arguments;
  for (const Json& argument : found["arguments"]) arguments.push_back(quoted(argument));
  fmt::print("\nTo run the best, add: {}\n", fmt::join(arguments, " "));
  if (found.contains("expected_error"))
    fmt::print("Expect an error of {}; mappings closer than that may rank otherwise on hardware.\n",
               cell_of(found, "expected_error"));

  fmt::print("Opened {} of {}, with {}; tried {}, and simulated {}.\n",
             with_commas(search["divisions_opened"].get<Count>()),
             counted(search["divisions"], "parallelism"), counted(search["candidates"], "candidate"),
             with_commas(search["tried"].get<Count>()), with_commas(search["simulated"].get<Count>()));
  print_notes(found);
}

void print_sensitivity(const Json& ranked) {
  fmt::print("As it is: {}, limited by {}. With one parameter {:g} times better:\n\n",
             cell_of(ranked, "time_s"), cell_of(ranked, "bottleneck"), ranked["factor"].get<double>());
  std::vector<Json> rows;
  std::vector<std::string> idle;
  for (Json row : ranked["figures"]) {
    if (std::abs(row.value("speedup", 0.0) - 1) < 0.005 && row.value("speedup_after_others", 1.0) < 1.02) {
      idle.push_back(row["figure"]);
      continue;
    }
    row["parameter"] = row["figure"];
    if (row.contains("remapped")) row["remapped"] = assignments(row["remapped"]);
    if (row.contains("cost_usd") && ranked.value("cost_usd", 0.0) > 0)
      row["cost"] = fmt::format("{:+.0f}%",
                                100 * (row["cost_usd"].get<double>() / ranked["cost_usd"].get<double>() - 1));
    rows.push_back(std::move(row));
  }
  if (!rows.empty())
    print_rows(rows,
               {"parameter", "speedup", "speedup_after_others", "time_s", "cost", "bottleneck", "remapped"});
  if (!idle.empty()) fmt::print("\nNext to nothing from: {}.\n", fmt::join(idle, ", "));
  if (ranked.contains("speedup_of_all")) {
    fmt::print(
        "All at once give {:.2f}x. speedup_after_others is a parameter's gain once all the others are "
        "improved:\n"
        "it shows a limit that hides behind another.\n",
        ranked["speedup_of_all"].get<double>());
  }
  print_notes(ranked);
}

void print_bench(const Bench& done) {
  const Json& about = done.about;
  const Json& workload = about["workload"];
  fmt::print("{} x {} under strategy {}: {} {} in {}, batch {}, length {}; {}, width {}\n",
             cell_of(about, "chips"), cell_of(about, "system"), cell_of(about, "strategy"),
             cell_of(workload, "kind"), cell_of(about, "model"), cell_of(workload, "precision"),
             cell_of(workload, "batch"), cell_of(workload, "seq_len"), counted(about["layers"], "layer"),
             cell_of(about, "hidden"));
  for (auto first = done.rows.begin(); first != done.rows.end();) {
    const std::string series = first->at("series");
    const int tier = first->at("tier");
    std::vector<std::string> columns{series,      "chips", "tokens_per_s", "speedup", "allocation_ratio",
                                     "bottleneck"};
    if (tier == 1) {
      columns = {series, "allocation", "balance", "rate", "of peak", "FLOP/B", "roofline", "bottleneck"};
      for (const Json& memory : about["memories"]) columns.push_back(memory["name"]);
    }
    std::vector<Json> rows;
    for (; first != done.rows.end() && first->at("series") == series; ++first) {
      Json& row = rows.emplace_back(*first);
      row[series] = first->at("label");
      constexpr std::array<std::pair<const char*, const char*>, 5> headings{
          {{"allocation", "allocation_ratio"},
           {"balance", "load_balance"},
           {"rate", "flops_per_s"},
           {"of peak", "share_of_peak"},
           {"FLOP/B", "arithmetic_intensity"}}};
      for (const auto& [heading, key] : headings) row[heading] = cell_of(*first, key);
      for (const Json& memory : about["memories"]) {
        const std::string name = memory["name"];
        const double used = first->value("peak_memory_bytes." + name, 0.0);
        if (used > 0)
          row[name] = fmt::format("{} ({:.0f}%)", with_prefix(used, "B"),
                                  100 * used / memory["capacity_bytes"].get<double>());
      }
    }
    fmt::print("\nTier {}: {}\n", tier, series);
    print_rows(rows, columns);
  }
  fmt::print("\nAdvice\n");
  for (const Json& sentence : about["advice"]) fmt::print("- {}\n", sentence.get<std::string>());
}

}  // namespace dfsim::cli
