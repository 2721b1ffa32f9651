// The tree of a parsed expression. Only core/classad looks inside.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/classad/expr.hpp"

namespace gangway::classad {

struct Function;

enum class Op : std::uint8_t {
  // Any number of operands.
  logicalOr,
  logicalAnd,
  list,
  // Three.
  conditional,
  // Two.
  orElse,
  bitOr,
  bitXor,
  bitAnd,
  equal,
  notEqual,
  identical,
  notIdentical,
  less,
  lessOrEqual,
  greater,
  greaterOrEqual,
  shiftLeft,
  shiftRight,
  shiftRightUnsigned,
  add,
  subtract,
  multiply,
  divide,
  modulo,
  subscript,
  // One.
  negate,
  plus,
  logicalNot,
  bitNot,
  parentheses,
};

// How a prefix or infix operator is written.
std::string_view symbol(Op op);

// `Memory`, `MY.Memory`, `TARGET.Memory`.
struct Name {
  std::string text;
  std::uint32_t hash = 0;
  Scope scope = Scope::either;
};

// Whether it is MY, TARGET, self, parent, root or toplevel, standing alone.
bool namesAnAd(const Name& name);

// `ad.name`.
struct Selection {
  Expr base;
  std::string name;
};

struct Operation {
  Op op;
  std::vector<Expr> operands;
};

struct Call {
  std::string name;
  // Null if there is no such function; the call then gives `error`.
  const Function* function = nullptr;
  std::vector<Expr> arguments;
};

// Handling this many bytes of a string costs as much as one step of evaluation.
inline constexpr std::size_t bytesPerStep = 16;

struct Node {
  using Data = std::variant<Value, Name, Selection, Operation, Call>;

  explicit Node(Data content);

  Data data;
  // The steps that copying or printing the whole tree costs.
  std::uint32_t weight = 1;
  std::uint32_t depth = 1;
};

Expr makeExpr(Node::Data data);

// A literal if all the items are.
Node::Data listOf(std::vector<Expr> items);

}  // namespace gangway::classad
