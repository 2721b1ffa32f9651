#include "launcher/compat/columns.hpp"

#include <algorithm>
#include <utility>

#include "launcher/display/terminal.hpp"

namespace gangway::compat {

Columns::Columns(std::vector<Column> columns, const std::vector<Row>& rows) : columns_(std::move(columns)) {
  // The last column is as wide as each of its cells, unless they stand at its right.
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    column.width = std::max(column.width, column.heading.size());
    if (i + 1 == columns_.size() && column.align == Align::left) break;
    for (const Row& row : rows) column.width = std::max(column.width, row[i].size());
  }
}

void Columns::printHeadings() const {
  Row headings;
  for (const Column& column : columns_) headings.push_back(column.heading);
  printCells(headings, false);
}

void Columns::printRow(const Row& row) const {
  printCells(row, true);
}

void Columns::printCells(const Row& cells, bool aligned) const {
  std::string line;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const std::string padding(column.width - std::min(column.width, cells[i].size()), ' ');
    if (i > 0 && !column.attached) line += ' ';
    line += aligned && column.align == Align::right ? padding + cells[i] : cells[i] + padding;
  }
  line.erase(line.find_last_not_of(' ') + 1);
  printLine(printable(line));
}

void printTable(std::vector<Column> columns, const std::vector<Row>& rows) {
  const Columns table(std::move(columns), rows);
  table.printHeadings();
  for (const Row& row : rows) table.printRow(row);
}

}  // namespace gangway::compat
