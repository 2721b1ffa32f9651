// Every submit command that Gangway knows, and what becomes of it. docs/htcondor.md has the same list for
// users.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::submit {

enum class Handling {
  // Honoured; the value is free text, of which a trailing `# comment` is a part.
  text,
  // Honoured; the value is a number, a keyword or an expression.
  setting,
  // Accepted with a warning.
  ignored,
  refused,
};

struct Term {
  // Separated by spaces. An honoured command has its other spellings after its name; the other terms list
  // separate commands. A last `*` stands for any ending.
  std::string_view names;
  Handling handling;
  // Why it is not honoured, and what to do.
  std::string_view reason;

  std::string_view name() const { return names.substr(0, names.find(' ')); }
  bool isHonoured() const { return handling == Handling::text || handling == Handling::setting; }
};

std::span<const Term> vocabulary();

// In any letter case; null if `name` is not a command.
const Term* findTerm(std::string_view name);

// "; did you mean "x"?" if `name` is likely a typo of a command, else empty.
std::string suggestion(std::string_view name);

}  // namespace gangway::submit
