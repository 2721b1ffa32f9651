// Functions that test types, steer evaluation, or look at expressions.
#include <set>

#include "core/classad/characters.hpp"
#include "core/classad/functions.hpp"
#include "core/classad/unparse.hpp"
#include "core/text/strings.hpp"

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

Value eval(const Arguments& arguments) {
  const auto text = toString(arguments[0]);
  if (!text) return ErrorValue{};
  // Parsing costs far more for each byte than copying does.
  arguments.evaluator.spend(text->size() * 4);
  try {
    return arguments.evaluator.evaluate(Expr::parse(*text), arguments.frame);
  } catch (const SyntaxError&) {
    return ErrorValue{};
  }
}

const Name* nameIn(const Arguments& arguments, std::size_t index) {
  return std::get_if<Name>(&arguments.expressions[index].node().data);
}

Value unparseAttribute(const Arguments& arguments) {
  const Name* name = nameIn(arguments, 0);
  if (name == nullptr) return ErrorValue{};
  const Expr* expr = Evaluator::resolve(*name, arguments.frame).first;
  if (expr == nullptr) return "";
  arguments.evaluator.spend(expr->node().weight);
  return unparse(*expr, Style::converted);
}

Value unresolved(const Arguments& arguments) {
  const Name* start = nameIn(arguments, 0);
  if (start == nullptr) return ErrorValue{};
  const Frame own{arguments.frame.ad, arguments.frame.outer};
  const auto before = [](const std::string& a, const std::string& b) {
    return compareIgnoringCase(a, b) < 0;
  };
  std::set<std::string, decltype(before)> names;
  std::set<const Expr*> seen;
  std::vector<const Expr*> pending{Evaluator::resolve(*start, own).first};
  if (pending.front() == nullptr) return {};
  while (!pending.empty()) {
    const Expr* expr = pending.back();
    pending.pop_back();
    if (!seen.insert(expr).second) continue;
    arguments.evaluator.spend(std::size_t{8} * expr->node().weight);
    for (const Reference& reference : expr->references()) {
      if (const Expr* found =
              Evaluator::resolve({reference.name, nameHash(reference.name), reference.scope}, own).first) {
        pending.push_back(found);
      } else if (reference.scope != Scope::my) {
        names.insert(reference.name);
      }
    }
  }
  return join({names.begin(), names.end()}, ",");
}

// The first argument's value inside each ad of the second. An attribute's name stands for its expression.
Value inEachContext(const Arguments& arguments, const List& contexts) {
  const Expr* expr = arguments.expressions.data();
  if (const Name* name = nameIn(arguments, 0)) {
    if (const Expr* found = Evaluator::resolve(*name, arguments.frame).first) expr = found;
  }
  std::vector<Value> results;
  for (const Value& context : *contexts) {
    arguments.evaluator.spend(1);
    if (const auto* ad = context.as<NestedAd>()) {
      results.push_back(
          arguments.evaluator.evaluate(*expr, arguments.evaluator.frameOf(*ad, arguments.frame)));
    } else {
      results.push_back(context.isUndefined() ? Value() : ErrorValue{});
    }
  }
  return Value::list(std::move(results));
}

Value evalInEachContext(const Arguments& arguments) {
  const Value contexts = arguments.evaluate(1);
  if (contexts.isUndefined()) return {};
  return contexts.as<List>() != nullptr ? inEachContext(arguments, *contexts.as<List>()) : ErrorValue{};
}

Value countMatches(const Arguments& arguments) {
  const Value results = evalInEachContext(arguments);
  if (results.isError()) return ErrorValue{};
  std::int64_t count = 0;
  if (const auto* list = results.as<List>()) {
    for (const Value& result : **list) count += result.isTrue() ? 1 : 0;
  }
  return count;
}

// userHome and userMap would have a daemon consult its host, so they find nobody and give their default.
template <std::size_t defaultIndex>
Value notFound(const Arguments& arguments) {
  return defaultIndex < arguments.size() ? arguments[defaultIndex] : Value();
}

constexpr Function controlTable[] = {
    {"isUndefined", 1, 1, hasType<Undefined>},
    {"isError", 1, 1, hasType<ErrorValue>},
    {"isBoolean", 1, 1, hasType<bool>},
    {"isInteger", 1, 1, hasType<std::int64_t>},
    {"isReal", 1, 1, hasType<double>},
    {"isString", 1, 1, hasType<std::string>},
    {"isList", 1, 1, hasType<List>},
    {"isClassAd", 1, 1, hasType<NestedAd>},
    {"isAbsTime", 1, 1, hasType<AbsoluteTime>},
    {"isRelTime", 1, 1, hasType<RelativeTime>},
    {"ifThenElse", 3, 3, ifThenElse, Function::lazy},
    {"eval", 1, 1, eval, Function::changes},
    {"debug", 1, 1, [](const Arguments& arguments) { return arguments[0]; }},
    {"unparse", 1, 1, unparseAttribute, Function::lazy},
    {"unresolved", 1, 1, unresolved, Function::lazy},
    {"evalInEachContext", 2, 2, evalInEachContext, Function::lazy},
    {"countMatches", 2, 2, countMatches, Function::lazy},
    {"userHome", 1, 2, notFound<1>},
    {"userMap", 2, 4, notFound<3>},
};

}  // namespace

std::span<const Function> controlFunctions() {
  return controlTable;
}

}  // namespace gangway::classad
