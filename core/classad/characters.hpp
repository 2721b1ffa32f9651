// Character classes and orderings of the ClassAd and submit languages. None depends on the locale.
#pragma once

#include <cstddef>
#include <string_view>

namespace gangway::classad {

constexpr bool isDigit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool isLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool isNameCharacter(char c) {
  return isLetter(c) || isDigit(c) || c == '_';
}
constexpr bool isSpace(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

// Negative, zero or positive.
int compareIgnoringCase(std::string_view a, std::string_view b);

// The bytes in the UTF-8 character that `text` starts with; 0 if it starts with none.
std::size_t utf8Length(std::string_view text);
bool isUtf8(std::string_view text);

// Whether `text` starts with one of the curly quotes that word processors put for ' and ".
bool startsWithTypographicQuote(std::string_view text);

}  // namespace gangway::classad
