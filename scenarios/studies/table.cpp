#include "scenarios/studies/table.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
namespace {

struct Cells {
  std::vector<Table::Row> rows{{1, {}}};
  int line = 1;
  bool well_formed = true;
};

Cells split_cells(std::string_view text, char delimiter) {
  const auto on_cell = [](void* data, std::size_t size, void* into) {
    const std::string_view cell(static_cast<const char*>(data), size);
    auto& cells = *static_cast<Cells*>(into);
    cells.line += static_cast<int>(std::ranges::count(cell, '\n'));
    cells.rows.back().cells.emplace_back(trimmed(cell));
  };
  const auto on_row = [](int ending, void* into) {
    auto& cells = *static_cast<Cells*>(into);
    cells.line += ending == '\n' ? 1 : 0;
    cells.rows.push_back({cells.line, {}});
  };
  Cells cells;
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, delimiter);
  csv_set_space_func(&parser, [](unsigned char letter) { return letter == ' ' ? 1 : 0; });
  cells.well_formed = csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &cells) == text.size() &&
                      csv_fini(&parser, on_cell, on_row, &cells) == 0;
  csv_free(&parser);
  std::erase_if(cells.rows,
                [](const Table::Row& row) { return std::ranges::all_of(row.cells, &std::string::empty); });
  return cells;
}

/// "0,5" and "1,25 GHz" have a decimal comma. Between tabs, "1,024" may as well be a thousand, so it is left
/// for the reader of that cell to refuse.
void use_decimal_point(std::string& cell, char delimiter) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t comma = cell.find_first_not_of(digits);
  if (comma == 0 || comma == std::string::npos || cell[comma] != ',' ||
      cell.find_first_of(",.", comma + 1) != std::string::npos)
    return;
  const std::size_t decimals = std::min(cell.find_first_not_of(digits, comma + 1), cell.size()) - comma - 1;
  const bool may_be_thousands = delimiter == '\t' && decimals == 3 && comma <= 3 && cell[0] != '0';
  if (decimals > 0 && !may_be_thousands) cell[comma] = '.';
}

}  // namespace

Table parse_table(std::string_view text, const std::string& name, std::string_view known_column) {
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  if (text.find('\0') != std::string_view::npos)
    throw InputError(name + ": not UTF-8 text; save it as CSV UTF-8");
  for (const char delimiter : {',', ';', '\t'}) {
    Cells cells = split_cells(text, delimiter);
    const auto header = std::ranges::find_if(cells.rows, [&](const Table::Row& row) {
      return std::ranges::any_of(row.cells,
                                 [&](const std::string& cell) { return same_name(cell, known_column); });
    });
    if (header == cells.rows.end()) continue;
    if (!cells.well_formed)
      throw InputError(fmt::format("{}:{}: a quote is out of place or never closed", name, cells.line));
    Table table{.rows = {header + 1, cells.rows.end()}};
    std::set<std::string> seen;
    for (const std::string& cell : header->cells) {
      table.header.push_back(lower_case(cell));
      if (!cell.empty() && !seen.insert(table.header.back()).second) {
        throw InputError(fmt::format("{}:{}: the column '{}' appears twice", name, header->line, cell));
      }
    }
    for (Table::Row& row : table.rows) {
      for (std::string& cell : row.cells) {
        if (delimiter != ',') use_decimal_point(cell, delimiter);
      }
    }
    return table;
  }
  throw InputError(fmt::format("{}: no header row with a column '{}'", name, known_column));
}

}  // namespace dfsim
