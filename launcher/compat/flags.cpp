#include "launcher/compat/flags.hpp"

#include "core/classad/expr.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway::compat {

bool Flags::flag(std::string_view name, std::size_t shortest) {
  if (!atFlag()) return false;
  const std::string_view word =
      std::string_view(words_[next_]).substr(words_[next_].starts_with("--") ? 2 : 1);
  const std::string_view given = word.substr(0, word.find(':'));
  if (given.size() < shortest || !name.starts_with(ignoresCase_ ? lowerCase(given) : std::string(given)))
    return false;
  modifiers_ = word.substr(std::min(given.size() + 1, word.size()));
  ++next_;
  return true;
}

std::string Flags::value() {
  if (done()) throw UsageError(words_.back() + " needs a value after it");
  return words_[next_++];
}

std::int64_t Flags::count() {
  const std::string word = value();
  const auto number = parseInteger(word);
  if (!number || *number < 0 || *number > INT32_MAX)
    throw UsageError(words_[next_ - 2] + " needs a whole number, not \"" + word + "\"");
  return *number;
}

std::string Flags::expression() {
  const std::string word = value();
  return translated(words_[next_ - 2], word);
}

void Flags::other() {
  if (flag("debug", 3)) return;
  if (flag("help", 1)) {
    printLine("Usage: " + usage_);
    throw HelpShown{};
  }
  if (flag("version", 4)) {
    printVersion();
    throw HelpShown{};
  }
  const std::string word = words_[next_];
  if (flag("name", 1) || flag("pool", 1) || flag("addr", 4) || flag("remote", 1)) {
    throw UsageError(word +
                     " is not supported: a Gangway pool has one queue; choose the pool with GANGWAY_HOME");
  }
  throw UsageError(word + " is not supported; -help lists the flags that are");
}

std::string translated(const std::string& place, const std::string& expression) {
  try {
    return classad::Expr::parse(expression, classad::Syntax::old).text();
  } catch (const classad::SyntaxError& error) {
    throw UsageError(place + ": cannot read \"" + expression + "\": " + error.what());
  }
}

}  // namespace gangway::compat
