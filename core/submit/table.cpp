#include "core/submit/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "core/classad/characters.hpp"
#include "core/submit/limits.hpp"
#include "core/submit/lines.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using Cells = std::vector<std::string>;

// For finding the separator, and for telling a header from data.
constexpr std::size_t rowsSampled = 20;

struct TableRow {
  Place place;
  Cells cells;
};

// Cuts lines into cells, as RFC 4180 has it. Blanks around a cell are not part of it.
class CsvRows {
 public:
  CsvRows(Lines lines, char separator) : lines_(std::move(lines)), separator_(separator) {}

  // The next row that has any text.
  std::optional<TableRow> next() {
    while (const auto line = lines_.raw()) {
      rest_ = *line;
      TableRow row{lines_.place(*line)};
      for (bool more = true; more;) {
        row.cells.push_back(cell(row.place));
        std::ranges::replace(row.cells.back(), unitSeparator, ' ');
        more = !rest_.empty();
        rest_.remove_prefix(more ? 1 : 0);
      }
      if (!std::ranges::all_of(row.cells, &std::string::empty)) return row;
    }
    return std::nullopt;
  }

  // The first rows, as far as they can be read.
  std::vector<TableRow> sample() const {
    CsvRows copy = *this;
    std::vector<TableRow> rows;
    try {
      for (auto row = copy.next(); row && rows.size() < rowsSampled; row = copy.next()) rows.push_back(*row);
    } catch (const PlacedError&) {
      // Ignored: the separator may be a wrong guess. If not, reading the table reports it.
    }
    return rows;
  }

 private:
  std::string_view takeToSeparator() {
    const std::string_view text = rest_.substr(0, rest_.find(separator_));
    rest_.remove_prefix(text.size());
    return trim(text);
  }

  std::string cell(const Place& place) {
    if (!trim(rest_.substr(0, rest_.find(separator_))).starts_with('"'))
      return std::string(takeToSeparator());
    rest_.remove_prefix(rest_.find('"') + 1);
    std::string text;
    while (true) {
      const std::size_t quote = rest_.find('"');
      text += rest_.substr(0, quote);
      if (quote == std::string_view::npos) {
        const auto line = lines_.raw();
        if (!line || text.size() > maxValueBytes)
          throw PlacedError(place, "a quote opens on this line and is not closed; close it, or remove it");
        // A value in a submit file is one line.
        text += ' ';
        rest_ = *line;
        continue;
      }
      rest_.remove_prefix(quote + 1);
      if (!rest_.starts_with('"')) break;
      text += '"';
      rest_.remove_prefix(1);
    }
    if (!takeToSeparator().empty()) {
      throw PlacedError(
          place,
          "a cell goes on after its closing quote; put the whole cell in quotes, and double each "
          "quote within it");
    }
    return text;
  }

  Lines lines_;
  char separator_;
  std::string_view rest_;
};

// Passes over comments above the table, and Excel's line "sep=;", whose separator it gives.
char skipPreamble(Lines& lines) {
  for (Lines ahead = lines; const auto raw = ahead.raw(); lines = ahead) {
    const std::string_view line = raw->starts_with('"') ? raw->substr(1) : *raw;
    if (line.size() > 4 && equalIgnoringCase(line.substr(0, 4), "sep=") &&
        line.find_first_not_of(",;\t\" ", 5) == std::string_view::npos) {
      lines = ahead;
      return line[4];
    }
    const bool comment = raw->starts_with('#') && raw->find_first_of(",;\t") == std::string_view::npos;
    if (!comment && !trim(*raw).empty()) break;
  }
  return 0;
}

// The one that cuts the first rows into equally many cells. Failing that, one that cuts at all, so that the
// row which differs is reported.
char separatorOf(const Lines& lines) {
  std::string even;
  char cutsFirst = 0;
  char cutsSecond = 0;
  for (const char candidate : {',', ';', '\t'}) {
    const auto rows = CsvRows(lines, candidate).sample();
    if (rows.empty()) continue;
    const Cells& first = rows.front().cells;
    // Tabs after commas only line the columns up.
    if (first.size() > 1 && (first.front().ends_with(',') || first.front().ends_with(';'))) continue;
    if (cutsSecond == 0 && rows.size() > 1 && rows[1].cells.size() > 1) cutsSecond = candidate;
    if (first.size() == 1) continue;
    if (cutsFirst == 0) cutsFirst = candidate;
    if (!std::ranges::all_of(rows, [&](const TableRow& row) { return row.cells.size() == first.size(); }))
      continue;
    if (!even.empty()) {
      throw PlacedError(
          rows.front().place,
          "more than one of comma, semicolon and tab could separate these cells; say which, as in "
          "from TABLE(sep=;) FILE");
    }
    even += candidate;
  }
  return !even.empty() ? even.front() : cutsFirst != 0 ? cutsFirst : cutsSecond != 0 ? cutsSecond : ',';
}

// "Size (MB)" gives Size_MB.
std::string nameOfHeading(std::string heading) {
  std::ranges::replace_if(heading, [](char c) { return !classad::isNameCharacter(c) && c != '.'; }, ' ');
  return join(split(heading, " "), "_");
}

bool isNumberCell(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  char* end = nullptr;
  std::strtod(cell.c_str(), &end);
  return std::ranges::any_of(cell, classad::isDigit) && *end == '\0';
}

// Whether the first row is the header, where the statement gives names too.
bool startsWithHeader(const std::vector<TableRow>& rows, const Cells& stated, Table& table) {
  const TableRow& first = rows.front();
  const auto isHeading = [&](const std::string& name) {
    return std::ranges::any_of(
        first.cells, [&](const std::string& cell) { return equalIgnoringCase(nameOfHeading(cell), name); });
  };
  const auto missing = std::ranges::find_if_not(stated, isHeading);
  if (missing == stated.end()) return true;
  if (std::ranges::any_of(first.cells, isNumberCell)) return false;
  bool likeHeader = std::ranges::any_of(stated, isHeading);
  for (std::size_t column = 0; column < first.cells.size() && rows.size() > 1; ++column) {
    const auto holdsNumber = [column](const TableRow& row) {
      return column < row.cells.size() && isNumberCell(row.cells[column]);
    };
    if (!first.cells[column].empty() && std::all_of(rows.begin() + 1, rows.end(), holdsNumber))
      likeHeader = true;
  }
  const std::string_view remedy =
      "use its headings as the names, or, if it is a job, write from TABLE(header=none)";
  if (likeHeader) {
    throw PlacedError(first.place,
                      fmt::format("this looks like a header, but has no column {}; {}", *missing, remedy));
  }
  table.warnings.push_back(fmt::format("the table's first line, {}, becomes a job; if it is a header, {}",
                                       shown(first.place.text), remedy));
  return false;
}

// Warns of a row of units under the header, or of sums at the end. Either could also be a job, so neither is
// dropped.
void warnOfOddRows(const std::vector<TableRow>& first, const Cells& last, Table& table) {
  const auto hasNumber = [](const TableRow& row) { return std::ranges::any_of(row.cells, isNumberCell); };
  if (first.size() > 2 && !hasNumber(first.front()) &&
      std::all_of(first.begin() + 1, first.end(), hasNumber)) {
    table.warnings.push_back(
        fmt::format("the row {} has no number, unlike those below it, and becomes a job; "
                    "remove it if it holds units",
                    shown(first.front().place.text)));
  }
  if (!last.empty() && (equalIgnoringCase(last.front(), "total") || equalIgnoringCase(last.front(), "sum")))
    table.warnings.emplace_back("the table's last row becomes a job; remove it if it holds sums");
}

// Which cells of a row go to the names.
class TableColumns {
 public:
  explicit TableColumns(Cells names) : names_(std::move(names)), headings_(names_) {}

  explicit TableColumns(const TableRow& header) : headings_(header.cells), fromHeader_(true) {
    while (headings_.back().empty()) headings_.pop_back();
    std::set<std::string> seen;
    for (const std::string& heading : headings_) {
      const std::string& name = names_.emplace_back(nameOfHeading(heading));
      if (!name.empty() && !seen.insert(lowerCase(name)).second)
        throw PlacedError(header.place, fmt::format("two columns are named {}; rename one", name));
    }
  }

  Cells names() const {
    Cells named = names_;
    std::erase(named, "");
    return named;
  }

  // As where two files have been joined.
  bool repeatsHeader(const Cells& cells) const {
    const auto same = [](const std::string& cell, const std::string& name) {
      return equalIgnoringCase(nameOfHeading(cell), name);
    };
    return fromHeader_ && names_.size() > 1 && cells.size() >= names_.size() &&
           std::equal(cells.begin(), cells.begin() + std::ssize(names_), names_.begin(), same);
  }

  std::string valuesOf(const TableRow& row) const {
    const Cells& cells = row.cells;
    const bool tooFew = cells.size() < names_.size();
    if (tooFew ||
        !std::all_of(cells.begin() + std::ssize(names_), cells.end(), std::mem_fn(&std::string::empty))) {
      throw PlacedError(
          row.place,
          fmt::format("this row has {}, and the {} names {} ({}); {}", counted(std::ssize(cells), "cell"),
                      fromHeader_ ? "table's first line" : "queue statement",
                      counted(std::ssize(names_), "column"), shown(join(headings_, ", ")),
                      tooFew
                          ? "add the missing cells, even if they are empty"
                          : "quote a cell that holds the separator, and remove any title above the header"));
    }
    std::string values;
    bool named = false;
    for (std::size_t column = 0; column < names_.size(); ++column) {
      // pandas and R put row labels in front, without a heading.
      if (named && headings_[column].empty() && !cells[column].empty())
        throw PlacedError(row.place,
                          fmt::format("column {} has a value but no heading; give it one", column + 1));
      if (names_[column].empty()) continue;
      if (std::exchange(named, true)) values += unitSeparator;
      values += cells[column];
    }
    return values;
  }

 private:
  // Empty for a column that is left out.
  Cells names_;
  Cells headings_;
  bool fromHeader_ = false;
};

}  // namespace

TableOptions TableOptions::parse(std::string_view text) {
  TableOptions options;
  std::string rest = replaceAll(lowerCase(text), "\\t", "\t");
  std::erase(rest, ' ');
  if (const std::size_t at = rest.find("sep="); at != std::string::npos && at + 4 < rest.size()) {
    options.separator = rest[at + 4];
    rest.erase(at, 5);
  }
  for (const std::string& option : split(rest, ",")) {
    options.headerless = option == "csv" || option == "header=none";
    if (!options.headerless)
      throw Error(shown(option) +
                  " is not an option that TABLE takes here; it takes header=none and sep=CHARACTER");
  }
  return options;
}

Table readTable(const std::string& file, std::string_view text, const std::vector<std::string>& stated,
                TableOptions options) {
  Lines lines(file, text);
  const char declared = skipPreamble(lines);
  const char separator = options.separator != 0 ? options.separator
                         : declared != 0        ? declared
                                                : separatorOf(lines);
  CsvRows rows(lines, separator);
  auto row = CsvRows(rows).next();
  if (!row) return {.names = stated};

  Table table;
  table.hasHeader = !options.headerless && (stated.empty() || startsWithHeader(rows.sample(), stated, table));
  const TableColumns columns =
      table.hasHeader ? TableColumns(*rows.next()) : TableColumns(stated.empty() ? Cells{"Item"} : stated);
  table.names = columns.names();
  if (table.names.empty())
    throw PlacedError(row->place, "no heading can be a macro's name; use letters from A to Z, digits and _");
  const std::vector<TableRow> firstRows = rows.sample();
  Cells lastRow;
  bool toldOfComma = separator == ',';
  while ((row = rows.next())) {
    if (columns.repeatsHeader(row->cells)) continue;
    if (table.rows.size() == maxItems)
      throw PlacedError(row->place,
                        fmt::format("the table has more than {} rows; split it into several", maxItems));
    std::string values = columns.valuesOf(*row);
    if (values.find_first_not_of(unitSeparator) != std::string::npos) table.rows.push_back(std::move(values));
    for (const std::string& cell : row->cells) {
      if (toldOfComma || cell.find(',') == std::string::npos || !isNumberCell(cell)) continue;
      table.warnings.push_back(
          fmt::format("{} in line {} of the table reaches the job with its comma; if the program expects a "
                      "decimal point, "
                      "save the table with points",
                      shown(cell), row->place.line));
      toldOfComma = true;
    }
    lastRow = std::move(row->cells);
  }
  if (table.hasHeader) warnOfOddRows(firstRows, lastRow, table);
  return table;
}

}  // namespace gangway::submit
