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
  unsigned traits = 0;

  // The function evaluates its arguments itself.
  static constexpr unsigned lazy = 1;
  // The function's result can change while no attribute does.
  static constexpr unsigned changes = 2;
  // The function is not called if an argument is `error` or `undefined`; that is then the result.
  static constexpr unsigned strict = 4;
  // The function is not called if an argument is `undefined`, even beside an `error`; that is then the
  // result.
  static constexpr unsigned needsDefined = 8;
};

// In any letter case; null if there is none.
const Function* findFunction(std::string_view name);

std::vector<std::string> functionNames();

std::span<const Function> controlFunctions();
std::span<const Function> numberFunctions();
std::span<const Function> stringFunctions();
std::span<const Function> listFunctions();
std::span<const Function> patternFunctions();
std::span<const Function> timeFunctions();

// The conversions of string() and real(), which other functions apply too. Nothing if there is none.
std::optional<std::string> toString(const Value& value);
std::optional<double> toReal(const Value& value);

// The items of a string list, which is argument `index`; argument `delimitersIndex`, if there is one, says
// what separates them. Nothing unless both are strings.
std::optional<std::vector<std::string>> stringList(const Arguments& arguments, std::size_t index,
                                                   std::size_t delimitersIndex);

}  // namespace gangway::classad
