#include "core/submit/conditions.hpp"

#include <fmt/core.h>

#include <array>

#include "core/submit/limits.hpp"
#include "core/submit/lines.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

// The release of HTCondor whose submit language this is.
constexpr std::array<std::int64_t, 3> languageVersion{25, 7, 0};

// `text` is such as ">= 8.1.6". Parts that it leaves out do not count.
bool versionHolds(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("<>=! \t"), text.size());
  const std::string_view op = trim(text.substr(0, digits));
  const auto parts = split(text.substr(digits), ".");
  const Error malformed("cannot read this test; write it as in: if version >= 9.0");
  if (parts.empty() || parts.size() > languageVersion.size()) throw Error(malformed);
  auto order = std::strong_ordering::equal;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto part = parseInteger(parts[i]);
    if (!part) throw Error(malformed);
    if (std::is_eq(order)) order = languageVersion[i] <=> *part;
  }
  if (op == "==" || op == "!=") return std::is_eq(order) == (op == "==");
  if (op == "<" || op == ">=") return std::is_lt(order) == (op == "<");
  if (op == ">" || op == "<=") return std::is_gt(order) == (op == ">");
  throw Error(malformed);
}

}  // namespace

bool Conditions::holds(std::string_view condition, const Place& place) {
  const std::string expanded = macros_.expand(condition.substr(0, trailingComment(condition)), place);
  const bool negated = expanded.starts_with('!');
  const std::string_view text = trim(std::string_view(expanded).substr(negated ? 1 : 0));
  const std::string word = lowerCase(text.substr(0, text.find_first_of(" \t<>=!")));
  const std::string_view rest = trim(text.substr(word.size()));
  if (word == "version") return versionHolds(rest) != negated;
  if (word == "defined") {
    Macro* macro = macros_.find(rest);
    if (macro != nullptr) macro->used = true;
    // `if defined $(x)` asks whether it expands to anything.
    return (isMacroName(rest) ? macro != nullptr && macro->hasValue() : !rest.empty()) != negated;
  }
  if (rest.empty() && (word.empty() || word == "yes" || word == "no")) return (word == "yes") != negated;
  classad::Value value;
  try {
    value = classad::Ad().evaluate(classad::Expr::parse(expanded, classad::Syntax::old));
  } catch (const classad::SyntaxError&) {
    value = classad::ErrorValue{};
  }
  if (!value.number()) {
    throw Error(shown(expanded) +
                " is neither true nor false; write defined NAME, $(NAME), or a comparison such as "
                "\"$(NAME)\" == \"x\"");
  }
  return value.isTrue();
}

bool Conditions::handle(std::string_view keyword, std::string_view rest, const Place& place) {
  if (keyword != "if" && keyword != "elif" && keyword != "else" && keyword != "endif") return false;
  const bool tests = keyword.ends_with("if") && keyword != "endif";
  if (tests && rest.empty()) throw Error(fmt::format("{} needs a condition, such as defined NAME", keyword));
  if (!tests && !rest.empty() && !rest.starts_with('#'))
    throw Error(fmt::format("nothing may follow {}; for another test, write elif", keyword));
  if (keyword == "if") {
    if (open_.size() >= maxNesting)
      throw Error(fmt::format("if is nested more than {} deep; use elif", maxNesting));
    open_.push_back({.place = place, .settled = !active()});
  }
  if (open_.empty())
    throw Error(fmt::format("there is no if for this {}; add one, or remove the line", keyword));
  if (keyword == "endif") {
    open_.pop_back();
    return true;
  }
  Branch& branch = open_.back();
  if (branch.inElse) throw Error(fmt::format("{} cannot follow else; add the missing endif", keyword));
  branch.inElse = keyword == "else";
  branch.active = !branch.settled && (!tests || holds(rest, place));
  branch.settled = branch.settled || branch.active;
  return true;
}

void Conditions::finish() const {
  if (!open_.empty()) throw PlacedError(open_.back().place, "this if is not closed; add endif");
}

}  // namespace gangway::submit
