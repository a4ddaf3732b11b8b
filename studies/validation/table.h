#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dfsim {

/// A CSV table as a spreadsheet may have saved it: with commas, semicolons or tabs, and a title above the
/// header.
struct Table {
  struct Row {
    int line;
    /// Trimmed, and without the empty ones at the end. Numbers have a decimal point.
    std::vector<std::string> cells;
  };
  std::vector<std::string> header;  ///< In lower case.
  std::vector<Row> rows;            ///< Without empty ones, comments and repeats of the header.
};

/// The header is the first row that has a cell `known_column`. `name` is what errors call the table. Cells of
/// `text_columns` are never taken for numbers.
Table parse_table(std::string_view text, const std::string& name, std::string_view known_column,
                  const std::vector<std::string_view>& text_columns = {});

}  // namespace dfsim
