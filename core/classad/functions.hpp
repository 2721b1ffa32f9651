// The built-in functions (docs/classads.md). Each family has a file and a table of its own.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/evaluator.hpp"

namespace gangway::classad {

struct Arguments {
  Evaluator& evaluator;
  const Frame& frame;
  const std::vector<Expr>& expressions;
  // Empty for a lazy function.
  std::vector<Value> values;

  std::size_t size() const { return expressions.size(); }
  const Value& operator[](std::size_t index) const { return values[index]; }
  Value evaluate(std::size_t index) const { return evaluator.evaluate(expressions[index], frame); }
  // Null unless there is such an argument, and it is a string.
  const std::string* string(std::size_t index) const {
    return index < values.size() ? values[index].as<std::string>() : nullptr;
  }
  bool anyUndefined() const;
  bool anyError() const;
};

inline constexpr std::size_t anyNumber = maxExpressionTerms;

struct Function {
  std::string_view name;
  // A call with another number of arguments gives `error`.
  std::size_t fewest;
  std::size_t most;
  // Work beyond one pass over the arguments must be paid for with Evaluator::spend.
  Value (*apply)(const Arguments&);
  // It evaluates its arguments itself.
  bool isLazy = false;
  bool isVolatile = false;
};

// In any letter case; null if there is none.
const Function* findFunction(std::string_view name);

std::span<const Function> controlFunctions();

}  // namespace gangway::classad
