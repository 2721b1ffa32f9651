#include "core/classad/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "core/classad/characters.hpp"
#include "core/classad/unparse.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

constexpr std::array<std::string_view, 12> longSymbols{
    ">>>", "=?=", "=!=", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "?:"};
constexpr std::string_view shortSymbols = "+-*/%<>!~&|^?:.,;=()[]{}";

}  // namespace

void Lexer::skipBlanks() {
  while (at_ < text_.size()) {
    if (isSpace(text_[at_])) {
      ++at_;
    } else if (text_[at_] == '/' && text_.substr(at_).starts_with("//")) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (text_[at_] == '/' && text_.substr(at_).starts_with("/*")) {
      const std::size_t end = text_.find("*/", at_ + 2);
      if (end == std::string_view::npos) throw SyntaxError("this comment is not closed; add */", at_);
      at_ = end + 2;
    } else {
      return;
    }
  }
}

Value Lexer::number() {
  const std::size_t start = at_;
  const auto digitAt = [&](std::size_t at) { return at < text_.size() && isDigit(text_[at]); };
  const auto accept = [&](std::string_view any) {
    const bool found = at_ < text_.size() && any.find(text_[at_]) != std::string_view::npos;
    if (found) ++at_;
    return found;
  };
  while (digitAt(at_)) ++at_;
  bool real = accept(".");
  while (digitAt(at_)) ++at_;
  if (accept("eE")) {
    real = true;
    accept("+-");
    if (!digitAt(at_)) throw SyntaxError("this number's exponent has no digits", start);
    while (digitAt(at_)) ++at_;
  }
  if (at_ < text_.size() && isNameCharacter(text_[at_])) {
    throw SyntaxError("a number cannot have a unit or letters here; write it in plain digits, or quote it",
                      start);
  }
  const std::string_view digits = text_.substr(start, at_ - start);
  if (real) return std::strtod(std::string(digits).c_str(), nullptr);
  std::uint64_t magnitude = 0;
  const std::uint64_t largest = (std::uint64_t{1} << 63U) - (afterMinus_ ? 0 : 1);
  if (std::from_chars(digits.begin(), digits.end(), magnitude).ec != std::errc() || magnitude > largest) {
    throw SyntaxError("this integer does not fit in 64 bits; add .0 to make it a real", start);
  }
  return magnitude;
}

char Lexer::escape() {
  const char c = text_[at_];
  if (const std::size_t index = std::string_view("abfnrtv").find(c); index != std::string_view::npos) {
    ++at_;
    return "\a\b\f\n\r\t\v"[index];
  }
  if (c < '0' || c > '7') {
    // Any other backslash stays, so that "\." means in a pattern what its author expects.
    return c == '"' || c == '\'' || c == '\\' ? text_[at_++] : '\\';
  }
  const std::size_t end = std::min(text_.size(), at_ + (c <= '3' ? 3 : 2));
  int code = 0;
  while (at_ < end && text_[at_] >= '0' && text_[at_] <= '7') code = code * 8 + (text_[at_++] - '0');
  return static_cast<char>(code);
}

std::string Lexer::quoted() {
  const std::size_t start = at_;
  const char quote = text_[at_++];
  std::string result;
  while (true) {
    const std::size_t run = at_;
    while (at_ < text_.size() && text_[at_] != quote && text_[at_] != '\\') ++at_;
    result += text_.substr(run, at_ - run);
    if (at_ == text_.size()) break;
    if (text_[at_++] == quote) return result;
    if (at_ == text_.size()) break;
    if (syntax_ == Syntax::current) {
      result += escape();
    } else if (text_[at_] == quote && !std::ranges::all_of(text_.substr(at_ + 1), isSpace)) {
      result += text_[at_++];
    } else {
      result += '\\';
    }
  }
  throw SyntaxError(std::string("this quote is not closed; add ") + quote, start);
}

Token Lexer::word() {
  Token token{.kind = Token::Kind::literal, .offset = at_};
  while (at_ < text_.size() && isNameCharacter(text_[at_])) ++at_;
  token.text = text_.substr(token.offset, at_ - token.offset);
  const auto is = [&](std::string_view keyword) { return equalIgnoringCase(token.text, keyword); };
  if (is("true") || is("false")) {
    token.value = is("true");
  } else if (is("error")) {
    token.value = ErrorValue{};
  } else if (is("is") || is("isnt")) {
    token.kind = Token::Kind::symbol;
    token.text = is("is") ? "=?=" : "=!=";
  } else if (!is("undefined")) {
    token.kind = Token::Kind::name;
    token.value = std::string(token.text);
  }
  return token;
}

Token Lexer::next() {
  skipBlanks();
  Token token{.offset = at_};
  if (at_ == text_.size()) return token;
  const std::string_view rest = text_.substr(at_);
  const char c = rest.front();
  if (isDigit(c) || (c == '.' && rest.size() > 1 && isDigit(rest[1]))) {
    token.kind = Token::Kind::literal;
    token.value = number();
  } else if (c == '"' || c == '\'') {
    token.kind = c == '"' ? Token::Kind::literal : Token::Kind::name;
    token.value = quoted();
  } else if (isNameCharacter(c)) {
    token = word();
  } else if (shortSymbols.find(c) != std::string_view::npos) {
    token.kind = Token::Kind::symbol;
    const auto found = std::find_if(longSymbols.begin(), longSymbols.end(),
                                    [&](std::string_view symbol) { return rest.starts_with(symbol); });
    at_ += found == longSymbols.end() ? 1 : found->size();
  } else if (startsWithTypographicQuote(rest)) {
    throw SyntaxError("this is a typographic quote, as word processors write; use the plain quote \"", at_);
  } else {
    const std::string_view character = rest.substr(0, std::max<std::size_t>(utf8Length(rest), 1));
    throw SyntaxError("the character " + stringLiteral(character) + " has no meaning outside a quoted string",
                      at_);
  }
  if (token.text.empty()) token.text = text_.substr(token.offset, at_ - token.offset);
  afterMinus_ = token.is("-");
  return token;
}

}  // namespace gangway::classad
