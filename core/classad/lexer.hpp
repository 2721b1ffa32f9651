// Cuts the text of an expression into tokens.
#pragma once

#include <string>
#include <string_view>

#include "core/classad/expr.hpp"

namespace gangway::classad {

struct Token {
  enum class Kind { end, literal, name, symbol };

  Kind kind = Kind::end;
  std::size_t offset = 0;
  // As written; the keywords `is` and `isnt` appear as the symbols that they stand for.
  std::string_view text;
  // A literal's value, or a name as a string.
  Value value;

  bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
};

class Lexer {
 public:
  Lexer(std::string_view text, Syntax syntax) : text_(text), syntax_(syntax) {}

  // Throws SyntaxError.
  Token next();

 private:
  void skipBlanks();
  Value number();
  std::string quoted();
  char escape();
  Token word();

  std::string_view text_;
  Syntax syntax_;
  std::size_t at_ = 0;
  bool afterMinus_ = false;
};

}  // namespace gangway::classad
