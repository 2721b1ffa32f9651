// Tables as HTCondor's tools lay them out, since scripts cut them by field and by position.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "launcher/display/table.hpp"

namespace gangway::compat {

struct Column {
  // The heading stands at the column's left, and carries the blanks that move it right.
  std::string heading;
  // The least; a longer heading or cell widens the column.
  std::size_t width = 0;
  Align align = Align::left;
  // No blank parts it from the column before.
  bool attached = false;
};

using Row = std::vector<std::string>;

class Columns {
 public:
  // Wide enough for `rows`.
  explicit Columns(std::vector<Column> columns, const std::vector<Row>& rows = {});

  void printHeadings() const;
  void printRow(const Row& row) const;

 private:
  void printCells(const Row& cells, bool aligned) const;

  std::vector<Column> columns_;
};

void printTable(std::vector<Column> columns, const std::vector<Row>& rows);

}  // namespace gangway::compat
