#include "core/submit/queue_statement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "core/classad/characters.hpp"
#include "core/submit/host.hpp"
#include "core/submit/limits.hpp"
#include "core/submit/macros.hpp"
#include "core/submit/table.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

using Texts = std::vector<std::string>;

constexpr std::string_view separators = " \t,";

// Takes `word` off the front of `text` if it stands there whole.
bool takeWord(std::string_view& text, std::string_view word) {
  if (!equalIgnoringCase(text.substr(0, word.size()), word)) return false;
  if (text.size() > word.size() && std::string_view(" \t([").find(text[word.size()]) == std::string::npos)
    return false;
  text = trim(text.substr(word.size()));
  return true;
}

std::size_t jobCount(std::string_view text) {
  if (text.empty()) return 1;
  classad::Value value;
  try {
    value = classad::Ad().evaluate(classad::Expr::parse(text));
  } catch (const classad::SyntaxError&) {
    value = classad::ErrorValue{};
  }
  const auto count = value.integer();
  if (!count || *count < 0 || value.as<bool>() != nullptr) {
    throw Error(
        shown(text) +
        " is not a number of jobs; write queue N, or queue NAME with in, from or matching and a list");
  }
  if (*count > maxClusterRows)
    throw Error(fmt::format("one submit queues at most {} jobs; split it into several", maxClusterRows));
  return static_cast<std::size_t>(*count);
}

// `head` is "[count] [name[, name]...]".
void readHead(std::string_view head, QueueStatement& statement) {
  while (true) {
    head = head.substr(0, head.find_last_not_of(separators) + 1);
    const std::string_view word = head.substr(head.find_last_of(separators) + 1);
    if (!isMacroName(word) || classad::isDigit(word.front())) break;
    statement.variables.emplace_back(word);
    head.remove_suffix(word.size());
  }
  std::reverse(statement.variables.begin(), statement.variables.end());
  statement.count = jobCount(trim(head));
}

// As in Python: [start:end:step].
struct Slice {
  std::array<std::optional<std::int64_t>, 3> parts;

  static Slice take(std::string_view& text) {
    const std::size_t end = text.find(']');
    // Anything else in square brackets is a file name pattern.
    if (!text.starts_with('[') || end == std::string::npos || text.find(':') > end ||
        text.find_first_not_of("-0123456789: ", 1) != end)
      return {};
    Slice slice;
    std::string_view rest = text.substr(1, end - 1);
    for (std::size_t i = 0;; ++i) {
      const std::string_view part = trim(rest.substr(0, rest.find(':')));
      if (i < 3) slice.parts[i] = parseInteger(part);
      if (i == 3 || (!part.empty() && !slice.parts[i]) || slice.parts[2].value_or(1) < 1) {
        throw Error(shown(text.substr(0, end + 1)) +
                    " is not a slice; write [start:end:step], with a positive step");
      }
      if (rest.find(':') == std::string::npos) break;
      rest.remove_prefix(rest.find(':') + 1);
    }
    text = trim(text.substr(end + 1));
    return slice;
  }

  std::vector<Item> apply(Texts texts) const {
    const std::int64_t size = std::ssize(texts);
    const auto bound = [&](std::int64_t at) {
      return static_cast<std::size_t>(std::clamp<std::int64_t>(at < 0 ? size + at : at, 0, size));
    };
    const std::size_t end = bound(parts[1].value_or(size));
    const auto step = static_cast<std::size_t>(parts[2].value_or(1));
    std::vector<Item> items;
    for (std::size_t at = bound(parts[0].value_or(0)); at < end; at += step)
      items.push_back({at, std::move(texts[at])});
    return items;
  }
};

void addItem(Texts& texts, std::string_view text) {
  if (texts.size() >= maxItems)
    throw Error(fmt::format("the list has more than {} items; split it into several", maxItems));
  texts.emplace_back(text);
}

// The lines of the list that opens at the start of `text`.
Texts bracketed(std::string_view text, Lines& lines) {
  Texts texts;
  const bool closed = text.ends_with(')');
  const std::string_view first = trim(text.substr(1, text.size() - (closed ? 2 : 1)));
  if (!first.empty()) texts.emplace_back(first);
  if (closed) return texts;
  while (const auto line = lines.statement()) {
    if (line->text.starts_with(')')) return texts;
    addItem(texts, line->text);
  }
  throw Error("the list is not closed; end it with a line that holds only )");
}

std::string sourceContents(std::string_view source, const Options& options) {
  if (source.empty()) throw Error("from needs a file, a command followed by |, or a list in brackets");
  const bool isCommand = source.ends_with('|');
  if (!isCommand && source.find(' ') != std::string::npos && !fileExists(options, source)) {
    throw Error("there is no file " + shown(source) +
                "; to list the output of a command, end the line with |");
  }
  return isCommand ? commandOutput(options, trim(source.substr(0, source.size() - 1)))
                   : fileContents(options, source);
}

Texts itemsIn(std::string_view source, const std::string& contents) {
  Lines lines(std::string(source), contents);
  Texts texts;
  bool continued = false;
  while (const auto line = lines.raw()) {
    std::string_view item = trim(*line);
    const bool continues = item.ends_with('\\');
    if (continues) item.remove_suffix(1);
    if (continued) {
      texts.back() += item;
    } else if (!item.empty() || continues) {
      addItem(texts, item);
    }
    continued = continues;
  }
  return texts;
}

Texts words(const Texts& lines) {
  Texts texts;
  for (const std::string& line : lines) {
    for (const std::string& word : split(line, separators)) addItem(texts, word);
  }
  return texts;
}

Texts matches(const Texts& patterns, bool files, bool directories, const Options& options) {
  Texts texts;
  std::unordered_set<std::string> seen;
  for (const std::string& pattern : patterns) {
    for (const std::string& path : matchingPaths(options, pattern)) {
      if ((path.ends_with('/') ? directories : files) && seen.insert(path).second) addItem(texts, path);
    }
  }
  return texts;
}

// Whether the line's fields are the statement's names, as in a header. Throws Error if it is a header that
// the names do not follow.
bool isHeaderLine(std::string_view line, const Texts& names) {
  const Texts fields = split(withoutByteOrderMark(line), " \t,\"");
  const auto isField = [&](const std::string& name) {
    return std::ranges::any_of(fields,
                               [&](const std::string& field) { return equalIgnoringCase(field, name); });
  };
  if (!std::ranges::all_of(names, isField)) return false;
  if (std::ranges::equal(fields, names, equalIgnoringCase)) return true;
  if (names.size() == 1 && line.find(',') == std::string_view::npos) return false;
  throw Error(shown(line) +
              " is a header with other columns than the statement's names, in their order; to read "
              "columns by their headings, write from TABLE");
}

// Whether cutting at blanks and commas gives the names other values than a spreadsheet shows in their
// columns. The last name may take the rest.
bool isMiscut(std::string_view line, char separator, const Texts& values) {
  if (line.starts_with('"') && values.size() > 1) return true;
  if (line.starts_with("sep=") || line.starts_with("# ")) return true;
  if (values.back().starts_with(',') || (values.size() > 1 && values.back().ends_with(','))) return true;
  if (std::ranges::count(line, separator) + 1 < std::ssize(values)) return values.back().empty();
  for (std::size_t i = 0; i + 1 < values.size(); ++i) {
    const std::size_t end = line.find(separator);
    if (trim(line.substr(0, end)) != values[i]) return true;
    line.remove_prefix(end + 1);
  }
  return false;
}

// A list that is no TABLE is cut by HTCondor's rules, but may have come from a spreadsheet all the same. This
// drops its header and its empty rows, and refuses it if those rules would shift its columns.
void checkPlainList(Texts& lines, std::string_view source, QueueStatement& statement) {
  const Texts& names = statement.variables;
  const bool tabs = lowerCase(source).ends_with(".tsv");
  const bool spreadsheet = tabs || lowerCase(source).ends_with(".csv");
  if (lines.empty() || names.empty()) return;
  if (names.size() == 1 && !spreadsheet) {
    if (equalIgnoringCase(lines.front(), names.front()))
      statement.warnings.push_back(shown(lines.front()) +
                                   " becomes a job; if it is a header, write from TABLE");
    return;
  }
  std::erase_if(lines,
                [](const std::string& line) { return line.find_first_not_of(",; \t") == std::string::npos; });
  if (!lines.empty() && isHeaderLine(lines.front(), names)) {
    const std::string header(lines.front());
    std::erase_if(lines, [&](const std::string& line) { return withoutByteOrderMark(line) == header; });
  }
  if (names.size() > 1 && lines.size() > 1 && isHeaderLine(lines[1], names))
    throw Error(fmt::format("{} has a line above its header, {}; remove that line", source, shown(lines[0])));
  Texts values;
  for (const std::string& line : lines) {
    statement.splitItem(line, values);
    const bool semicolons = !line.starts_with('#') && values.back().empty() &&
                            std::ranges::count(line, ';') + 1 >= std::ssize(names);
    if (!semicolons && !(spreadsheet && isMiscut(line, tabs ? '\t' : ',', values))) continue;
    throw Error(
        fmt::format("the line {} of {} would give {}; to read CSV, write from TABLE, and give each row "
                    "{}",
                    shown(line), source, shown(join(values, " | ")), counted(std::ssize(names), "cell")));
  }
}

// The options of `TABLE(header=none) FILE`. Brackets with nothing after them hold the table itself.
TableOptions takeTableOptions(std::string_view& text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end >= text.size() - 1) return {};
  const TableOptions options = TableOptions::parse(text.substr(1, end - 1));
  text = trim(text.substr(end + 1));
  return options;
}

Texts tableRows(std::string_view text, TableOptions form, Lines& lines, const Options& options,
                QueueStatement& statement) {
  Table table = text.starts_with('(')
                    ? readTable("the table", join(bracketed(text, lines), "\n"), statement.variables, form)
                    : readTable(std::string(text), sourceContents(text, options), statement.variables, form);
  statement.variables = std::move(table.names);
  statement.hasHeader = table.hasHeader;
  statement.warnings = std::move(table.warnings);
  return std::move(table.rows);
}

void readList(std::string_view keyword, std::string_view text, Lines& lines, const Options& options,
              QueueStatement& statement) {
  bool files = true;
  bool directories = true;
  TableOptions form;
  const auto takeQualifier = [&] {
    if (keyword == "from" && text.find_first_of(" \t(") != std::string::npos && takeWord(text, "table")) {
      statement.isTable = true;
      form = takeTableOptions(text);
    }
    if (keyword != "matching" || takeWord(text, "any")) return;
    if (takeWord(text, "files")) directories = false;
    if (takeWord(text, "dirs")) files = false;
  };
  takeQualifier();
  const Slice slice = Slice::take(text);
  takeQualifier();
  Texts texts;
  if (statement.isTable) {
    texts = tableRows(text, form, lines, options, statement);
  } else if (text.starts_with('(')) {
    texts = bracketed(text, lines);
  } else if (keyword == "from") {
    texts = itemsIn(text, sourceContents(text, options));
    checkPlainList(texts, text, statement);
  } else {
    texts = {std::string(text)};
  }
  if (keyword != "from") texts = words(texts);
  if (keyword == "matching") texts = matches(texts, files, directories, options);
  if (statement.variables.empty()) statement.variables = {"Item"};
  statement.items = slice.apply(std::move(texts));
}

}  // namespace

void QueueStatement::splitItem(std::string_view item, std::vector<std::string>& values) const {
  values.resize(variables.size());
  // Programs that write lists separate fields with ASCII's unit separator.
  const std::string_view ends = values.size() > 1 && item.find(unitSeparator) != std::string::npos
                                    ? std::string_view(&unitSeparator, 1)
                                    : separators;
  for (std::string& value : values) {
    const std::size_t end = &value == &values.back() ? std::string::npos : item.find_first_of(ends);
    value = trim(item.substr(0, end));
    item = end == std::string::npos ? "" : trim(item.substr(end + 1));
  }
}

QueueStatement readQueueStatement(std::string_view arguments, Lines& lines, const Options& options) {
  QueueStatement statement;
  for (std::size_t at = 0; at != std::string::npos;
       at = arguments.find_first_not_of(separators, arguments.find_first_of(separators, at))) {
    for (const std::string_view keyword : {"in", "from", "matching"}) {
      if (std::string_view rest = arguments.substr(at); takeWord(rest, keyword)) {
        readHead(arguments.substr(0, at), statement);
        readList(keyword, rest, lines, options, statement);
        return statement;
      }
    }
  }
  statement.count = jobCount(arguments);
  statement.items.emplace_back();
  return statement;
}

}  // namespace gangway::submit
