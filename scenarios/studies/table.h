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
    std::vector<std::string>
        cells;  ///< Trimmed. Beside semicolons or tabs, a decimal comma has become a point.
  };
  std::vector<std::string> header;  ///< In lower case.
  std::vector<Row> rows;            ///< Without the empty ones.
};

/// The header is the first row that has a cell `known_column`. `name` is what errors call the table.
Table parse_table(std::string_view text, const std::string& name, std::string_view known_column);

}  // namespace dfsim
