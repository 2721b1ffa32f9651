// Expressions and values as text.
#pragma once

#include <string>
#include <string_view>

#include "core/classad/expr.hpp"

namespace gangway::classad {

enum class Style {
  // Parses back to the same thing, and is one line of UTF-8.
  exact,
  // What string() and strcat() make of it in HTCondor: reals in exponent form.
  converted,
  // What HTCondor's tools print: strings in the old syntax, reals to 16 digits.
  old,
};

std::string unparse(const Expr& expr, Style style);
std::string unparse(const Value& value, Style style);

// The same as Value(text).text(), without the copy.
std::string stringLiteral(std::string_view text);

}  // namespace gangway::classad
