// A parsed ClassAd expression: immutable, cheap to copy, and safe to share between threads.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/value.hpp"
#include "core/text/error.hpp"

namespace gangway::classad {

struct Node;

// What the parser refuses: longer text, more terms, deeper brackets and operators. A chain of `&&` or `||` is
// one level, however long.
inline constexpr std::size_t maxExpressionBytes = std::size_t{4} << 20;
inline constexpr std::size_t maxExpressionTerms = 100'000;
inline constexpr std::size_t maxExpressionDepth = 256;

// The two differ only inside strings. In the old syntax, which submit files and HTCondor's tools use, a
// backslash escapes nothing but a double quote.
enum class Syntax { current, old };

// what() is the cause alone; the caller knows the place.
class SyntaxError : public Error {
 public:
  SyntaxError(const std::string& cause, std::size_t at) : Error(cause), offset(at) {}
  std::size_t offset;
};

enum class Scope { either, my, target };

struct Reference {
  Scope scope;
  std::string name;
};

class Expr {
 public:
  explicit Expr(Value literal);
  explicit Expr(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  // Throws SyntaxError.
  static Expr parse(std::string_view text, Syntax syntax = Syntax::current);

  // Parses back to the same expression. One line of valid UTF-8.
  std::string text() const;
  // As HTCondor's tools print it.
  std::string oldText() const;

  // The value, if this is a literal (negative numbers included).
  const Value* literal() const;

  // Every attribute that the expression names, once each.
  std::vector<Reference> references() const;

  // Whether the value can change while no attribute does: time(), random(), CurrentTime, eval().
  bool isVolatile() const;

  // The operands of the outermost chain of `&&`, looking through parentheses; else the expression itself.
  std::vector<Expr> clauses() const;

  const Node& node() const { return *node_; }

 private:
  std::shared_ptr<const Node> node_;
};

}  // namespace gangway::classad
