// Functions that test types or steer evaluation.
#include "core/classad/functions.hpp"

namespace gangway::classad {
namespace {

template <class Type>
Value hasType(const Arguments& arguments) {
  return arguments[0].as<Type>() != nullptr;
}

Value ifThenElse(const Arguments& arguments) {
  const Value condition = arguments.evaluate(0);
  if (condition.number()) return arguments.evaluate(condition.isTrue() ? 1 : 2);
  return condition.isUndefined() ? Value() : ErrorValue{};
}

constexpr Function table[] = {
    {"isUndefined", 1, 1, hasType<Undefined>},
    {"isError", 1, 1, hasType<ErrorValue>},
    {"time", 0, 0, [](const Arguments& arguments) { return Value(arguments.evaluator.now()); }, false, true},
    {.name = "ifThenElse", .fewest = 3, .most = 3, .apply = ifThenElse, .isLazy = true},
};

}  // namespace

std::span<const Function> controlFunctions() {
  return table;
}

}  // namespace gangway::classad
