#include "launcher/display/table.hpp"

#include <algorithm>
#include <numeric>

namespace gangway {
namespace {

constexpr std::size_t gap = 2;
// Below this a shortened cell says nothing, and wrapping is the lesser evil.
constexpr std::size_t narrowestLastColumn = 16;

}  // namespace

Table::Table(std::vector<Heading> headings) : widths_(headings.size()) {
  std::vector<Cell> row;
  for (Heading& heading : headings) {
    aligns_.push_back(heading.align);
    row.emplace_back(std::move(heading.text), Colour::bold);
  }
  add(std::move(row));
}

void Table::add(std::vector<Cell> row) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    row[column].text = printable(row[column].text);
    widths_.at(column) = std::max(widths_.at(column), displayWidth(row[column].text));
  }
  rows_.push_back(std::move(row));
}

std::string Table::text() const {
  std::vector<std::size_t> widths = widths_;
  if (isTerminal() && aligns_.back() == Align::left) {
    const std::size_t before = std::accumulate(widths.begin(), widths.end() - 1, gap * (widths.size() - 1));
    const std::size_t columns = terminalSize().columns;
    widths.back() =
        std::min(widths.back(), std::max(columns - std::min(columns, before), narrowestLastColumn));
  }
  std::string result;
  for (const auto& row : rows_) {
    std::size_t spaces = 0;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = shortened(row[column].text, widths[column]);
      const std::size_t padding = widths[column] - displayWidth(cell);
      if (aligns_[column] == Align::right) spaces += padding;
      if (!cell.empty()) {
        result.append(spaces, ' ').append(paint(row[column].colour, cell));
        spaces = 0;
      }
      spaces += gap + (aligns_[column] == Align::left ? padding : 0);
    }
    result += '\n';
  }
  return result;
}

}  // namespace gangway
