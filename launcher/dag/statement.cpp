#include "launcher/dag/statement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"

namespace gangway::dag {
namespace {

constexpr std::size_t maxStatementBytes = std::size_t{64} << 20;
constexpr const char* blanks = " \t";

}  // namespace

bool isKeyword(std::string_view word, std::string_view keyword) {
  const auto fold = [](char c) {
    return c == '-' ? '_' : c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c;
  };
  return std::ranges::equal(word, keyword, {}, fold, fold);
}

std::optional<Statement> Statement::next(submit::Lines& lines) {
  std::optional<submit::Place> place;
  while (const auto raw = lines.raw()) {
    std::string_view line = trim(*raw);
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    const bool continues = line.ends_with('\\');
    if (continues) line.remove_suffix(1);
    if (place) {
      place->text.append(" ").append(line);
    } else {
      place = lines.place(line);
    }
    if (place->text.size() > maxStatementBytes)
      throw submit::PlacedError({place->file, place->line}, "the line is longer than 64 MiB; split it");
    if (continues) continue;
    if (!trim(place->text).empty()) break;
    place.reset();
  }
  if (!place || trim(place->text).empty()) return std::nullopt;
  return Statement(*std::move(place));
}

bool Statement::done() {
  at_ = std::min(place_.text.find_first_not_of(blanks, at_), place_.text.size());
  return at_ == place_.text.size();
}

std::string Statement::scan(std::string_view what, bool keepQuotes) {
  const std::string& text = place_.text;
  const bool missing = done();
  wordAt_ = at_;
  if (missing) fail(fmt::format("{} is missing; write {}", what, usage_));
  std::string word;
  char quote = 0;
  for (; at_ < text.size() && (quote != 0 || (text[at_] != ' ' && text[at_] != '\t')); ++at_) {
    const char c = text[at_];
    if (quote != 0 && c == '\\' && at_ + 1 < text.size()) {
      word += text[++at_];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
      if (keepQuotes) word += c;
    } else {
      word += c;
    }
  }
  if (quote != 0) fail("this quote is not closed; close it, and write \\\" for one within it");
  const bool quoted = text[wordAt_] == '"' || text[wordAt_] == '\'';
  if (!quoted && word.find("\xC2\xA0") != std::string::npos)
    fail("this holds a no-break space, as web pages and word processors write; type a plain space");
  if (!quoted && classad::startsWithTypographicQuote(word))
    fail("this is a typographic quote, as word processors write, and quotes nothing; use the plain quote \"");
  return word;
}

std::string Statement::word(std::string_view what) {
  return scan(what, true);
}

std::string Statement::path(std::string_view what) {
  std::string path = scan(what, false);
  if (path.empty()) fail(fmt::format("{} is empty; write {}", what, usage_));
  return path;
}

int Statement::integer(std::string_view what, int least, int most) {
  const std::string text = word(what);
  const auto value = parseInteger(text.starts_with('+') ? text.substr(1) : text);
  if (value && *value >= least && *value <= most) return static_cast<int>(*value);
  const std::string range = least == INT_MIN  ? ""
                            : most == INT_MAX ? fmt::format(" from {}", least)
                                              : fmt::format(" from {} to {}", least, most);
  fail(fmt::format("{} must be a whole number{}, not {}{}", what, range, submit::shown(text),
                   text.starts_with('$') ? "; a DAG file has no variables, so fill it in" : ""));
}

bool Statement::take(std::string_view keyword) {
  if (done()) return false;
  const std::size_t end = std::min(place_.text.find_first_of(blanks, at_), place_.text.size());
  if (!isKeyword(std::string_view(place_.text).substr(at_, end - at_), keyword)) return false;
  wordAt_ = std::exchange(at_, end);
  return true;
}

std::pair<std::string, std::string> Statement::assignment() {
  const std::string& text = place_.text;
  const bool missing = done();
  wordAt_ = at_;
  if (missing) fail(fmt::format("a variable is missing; write {}", usage_));
  at_ = std::min(text.find_first_of("= \t", at_), text.size());
  std::string name = text.substr(wordAt_, at_ - wordAt_);
  if (name.starts_with('#')) fail("a comment must have a line of its own; move it");
  if (name.empty() || done() || text[at_] != '=')
    fail(
        R"(this is not NAME="VALUE"; put a value with blanks in double quotes, and write \" for one within it)");
  ++at_;
  std::string value = word("the value");
  if (value.starts_with('"') || value.starts_with('\'')) {
    if (value.back() != value.front())
      fail(R"(the value goes on after its closing quote; write \" for a quote within it)");
    value = value.substr(1, value.size() - 2);
  }
  return {std::move(name), std::move(value)};
}

std::string Statement::rest(std::string_view what) {
  const bool missing = done();
  wordAt_ = std::exchange(at_, place_.text.size());
  if (missing) fail(fmt::format("{} is missing; write {}", what, usage_));
  return std::string(trim(std::string_view(place_.text).substr(wordAt_)));
}

void Statement::finish(const std::vector<std::string>& keywords) {
  if (done()) return;
  const std::string extra = word("");
  if (extra.starts_with('#')) fail("a comment must have a line of its own; move it");
  const auto meant = closestWord(upperCase(extra.substr(0, 100)), keywords);
  fail(fmt::format("{} does not belong here; {}", submit::shown(extra),
                   meant ? "did you mean \"" + *meant + "\"?" : "write " + std::string(usage_)));
}

void Statement::fail(std::string_view cause) const {
  throw submit::PlacedError(place_.narrowed(wordAt_, std::max<std::size_t>(at_ - wordAt_, 1)), cause);
}

void Statement::continueWith(submit::Place place) {
  place_ = std::move(place);
  wordAt_ = at_ = 0;
}

}  // namespace gangway::dag
