#include "studies/validation/table.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/encoding.h"
#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"

namespace dfsim {
namespace {

/// Gathers what libcsv finds. Being C, that cannot be left by an exception.
struct Cells {
  std::vector<Table::Row> rows;
  Table::Row row{1, {}};
  std::size_t column = 0;
  std::size_t count = 0;
  int line = 1;
  std::optional<std::string> problem;  ///< With its line.

  void refuse(std::string_view why) { problem = problem.value_or(fmt::format("{}: {}", line, why)); }

  void add(std::string_view cell) {
    line += static_cast<int>(std::ranges::count(cell, '\n'));
    ++column;
    if (problem || trimmed(cell).empty()) return;
    if (column > limits::table_columns)
      return refuse(fmt::format("past the limit of {} columns", limits::table_columns));
    count += column - row.cells.size();
    if (count > limits::table_cells)
      return refuse(fmt::format("past the limit of {} cells", with_commas(limits::table_cells)));
    row.cells.resize(column);
    row.cells.back() = trimmed(cell);
  }

  void end_row() {
    const bool is_comment = !row.cells.empty() && (row.cells[0].starts_with("# ") ||
                                                   (row.cells.size() == 1 && row.cells[0].starts_with('#')));
    if (!row.cells.empty() && !is_comment) rows.push_back(std::move(row));
    row = {++line, {}};
    column = 0;
  }
};

Cells split_cells(std::string_view text, char delimiter) {
  const auto on_cell = [](void* data, std::size_t size, void* cells) {
    static_cast<Cells*>(cells)->add({static_cast<const char*>(data), size});
  };
  const auto on_row = [](int /*ending*/, void* cells) { static_cast<Cells*>(cells)->end_row(); };
  Cells cells;
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, delimiter);
  csv_set_space_func(&parser, [](unsigned char letter) { return letter == ' ' ? 1 : 0; });
  if (csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &cells) != text.size() ||
      csv_fini(&parser, on_cell, on_row, &cells) != 0)
    cells.refuse("a quote is out of place or never closed");
  csv_free(&parser);
  return cells;
}

/// A cell that starts with a number that has points or commas.
struct Numeral {
  std::string* cell;
  int line;
  std::size_t length;
  /// The mark for decimals, unless it is "1,024" or "1.024".
  std::optional<char> decimal;
  /// To a spreadsheet that is text, which follows no locale.
  bool has_unit;

  void use_decimal_point(char mark) const {
    std::string number = cell->substr(0, length);
    std::erase(number, mark == ',' ? '.' : ',');
    std::ranges::replace(number, ',', '.');
    cell->replace(0, length, number);
  }
};

bool is_in_thousands(std::string_view number, char mark) {
  const std::vector<std::string_view> groups = split(number, mark);
  const auto is_full = [](std::string_view group) {
    return group.size() == 3 && group.find_first_of(".,' ") == std::string_view::npos;
  };
  return groups[0].size() <= 3 && !groups[0].starts_with('0') &&
         std::all_of(groups.begin() + 1, groups.end(), is_full);
}

std::optional<Numeral> numeral_of(std::string& cell, int line) {
  const std::string_view number =
      trimmed(std::string_view(cell).substr(0, cell.find_first_not_of("0123456789.,' ")));
  const std::size_t last = number.find_last_of(".,");
  const std::string_view rest = std::string_view(cell).substr(number.size());
  if (last == std::string_view::npos || last + 1 == number.size() || number.find_first_of(".,'") == 0 ||
      rest.find_first_of(".,") != std::string_view::npos)
    return std::nullopt;
  const char mark = number[last];
  const char other = mark == ',' ? '.' : ',';
  const bool has_exponent =
      !rest.empty() && rest.find_first_not_of("eE+-0123456789") == std::string_view::npos;
  Numeral numeral{&cell, line, number.size(), mark, !rest.empty() && !has_exponent && trimmed(rest) != "%"};
  if (number.find(mark) != last) {
    numeral.decimal = other;
    if (!is_in_thousands(number, mark)) return std::nullopt;
  } else if (number.find(other) != std::string_view::npos) {
    if (!is_in_thousands(number.substr(0, last), other)) return std::nullopt;
  } else if (!has_exponent && is_in_thousands(number, mark)) {
    numeral.decimal.reset();
  }
  return numeral;
}

/// Whether "1,024" and "1.024" have decimals is learnt from the table's other numbers.
void use_decimal_points(const std::vector<Numeral>& numerals, char delimiter, const std::string& name) {
  const auto is_used = [&](char mark) {
    return std::ranges::any_of(numerals,
                               [&](const Numeral& one) { return one.decimal == mark && !one.has_unit; });
  };
  const bool commas = is_used(',');
  const bool points = is_used('.');
  const auto decimal_of = [&](const Numeral& numeral) -> std::optional<char> {
    if (numeral.decimal) return numeral.decimal;
    const bool has_comma = numeral.cell->find(',') != std::string::npos;
    if (has_comma && !points && (commas || delimiter == ';')) return ',';
    if (has_comma)
      return points && !commas && delimiter != ';' && !numeral.has_unit ? std::optional('.') : std::nullopt;
    if (numeral.has_unit || (points && delimiter == ',') || (!commas && (points || delimiter != ';')))
      return '.';
    if (commas && !points && delimiter != ',') return ',';
    throw InputError(
        fmt::format("{}:{}: the point in '{}' could mark decimals or thousands; add a 0 if it marks "
                    "decimals, or else leave it out",
                    name, numeral.line, *numeral.cell));
  };
  // A comma that stays is refused by the cell's reader, which spares the other rows.
  for (const Numeral& numeral : numerals) {
    if (const std::optional<char> mark = decimal_of(numeral)) numeral.use_decimal_point(*mark);
  }
}

Table table_below(std::vector<Table::Row> rows, const std::string& name) {
  const Table::Row header = rows.front();
  Table table{.rows = std::move(rows)};
  std::erase_if(table.rows, [&](const Table::Row& row) { return row.cells == header.cells; });
  std::set<std::string> seen;
  for (const std::string& cell : header.cells) {
    table.header.push_back(lower_case(cell));
    if (!cell.empty() && !seen.insert(table.header.back()).second)
      throw InputError(fmt::format("{}:{}: the column '{}' appears twice", name, header.line, excerpt(cell)));
  }
  return table;
}

}  // namespace

Table parse_table(std::string_view text, const std::string& name, std::string_view known_column,
                  const std::vector<std::string_view>& text_columns) {
  const std::string plain = plain_text(std::string(text), name);
  const auto is_header = [&](const Table::Row& row) {
    return std::ranges::any_of(row.cells,
                               [&](const std::string& cell) { return same_name(cell, known_column); });
  };
  std::string problem = fmt::format(" no header row with a column '{}'", known_column);
  for (const char delimiter : {',', ';', '\t'}) {
    Cells cells = split_cells(plain, delimiter);
    cells.rows.erase(cells.rows.begin(), std::ranges::find_if(cells.rows, is_header));
    if (cells.rows.empty()) {
      if (cells.problem && delimiter == ',') problem += "; reading stopped at line " + *cells.problem;
      continue;
    }
    if (cells.problem) throw InputError(fmt::format("{}:{}", name, *cells.problem));
    Table table = table_below(std::move(cells.rows), name);
    std::vector<Numeral> numerals;
    for (Table::Row& row : table.rows) {
      for (std::size_t column = 0; column < std::min(row.cells.size(), table.header.size()); ++column) {
        if (std::ranges::count(text_columns, table.header[column]) > 0) continue;
        if (const std::optional<Numeral> numeral = numeral_of(row.cells[column], row.line))
          numerals.push_back(*numeral);
      }
    }
    use_decimal_points(numerals, delimiter, name);
    return table;
  }
  throw InputError(fmt::format("{}:{}", name, problem));
}

}  // namespace dfsim
