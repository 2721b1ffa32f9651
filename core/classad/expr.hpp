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
  static Expr parse(std::string_view text);

  // Parses back to the same expression. One line of valid UTF-8.
  std::string text() const;

  // The value, if this is a literal (negative numbers included).
  const Value* literal() const;

  // Every attribute that the expression names.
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
