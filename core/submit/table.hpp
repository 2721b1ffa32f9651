// The CSV of `queue from TABLE`, as spreadsheets, pandas and R save it (docs/submit.md). A table that could
// be read in two ways is refused, since a shifted column makes jobs that succeed with the wrong input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gangway::submit {

// Separates the values of a row in Table::rows.
inline constexpr char unitSeparator = '\x1F';

struct TableOptions {
  // 0 to find it out.
  char separator = 0;
  bool headerless = false;

  // What stands in the brackets of TABLE(...). Throws Error.
  static TableOptions parse(std::string_view text);
};

struct Table {
  std::vector<std::string> names;
  // One value for each name.
  std::vector<std::string> rows;
  // Whether the names come from the table's first line.
  bool hasHeader = false;
  std::vector<std::string> warnings;
};

// `stated` are the names that the queue statement gives, if any. Throws PlacedError.
Table readTable(const std::string& file, std::string_view text, const std::vector<std::string>& stated,
                TableOptions options);

}  // namespace gangway::submit
