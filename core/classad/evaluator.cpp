#include "core/classad/evaluator.hpp"

#include <algorithm>
#include <utility>

#include "core/classad/budget.hpp"
#include "core/classad/functions.hpp"
#include "core/classad/operators.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

struct LimitReached {};
struct CircularReference {};

const Frame& outermost(const Frame& frame) {
  return frame.outer == nullptr ? frame : outermost(*frame.outer);
}

}  // namespace

Value Evaluator::run(const Expr& expr, const Ad& ad, const Context& context) {
  Frame my{.ad = &ad};
  const Frame target{.ad = context.target, .target = &my};
  if (context.target != nullptr) my.target = &target;
  if (Budget::isExceeded()) return ErrorValue{};
  const std::size_t steps = std::min(maxEvaluationSteps, Budget::stepsLeft());
  Evaluator evaluator(context.now, steps);
  Value result = ErrorValue{};
  try {
    result = evaluator.evaluate(expr, my);
  } catch (const LimitReached&) {
    evaluator.stepsLeft_ = 0;
    Budget::exceed();
  } catch (const CircularReference&) {
    // Unwinding is slow.
    evaluator.stepsLeft_ -= std::min<std::size_t>(evaluator.stepsLeft_, 100 + 20 * evaluator.depth_);
  }
  Budget::spend(steps - evaluator.stepsLeft_);
  return result;
}

void Evaluator::spend(std::size_t steps) {
  if (steps > stepsLeft_) throw LimitReached{};
  stepsLeft_ -= steps;
}

std::int64_t Evaluator::now() const {
  return unixSeconds(now_ ? *now_ : std::chrono::floor<Duration>(std::chrono::system_clock::now()));
}

const Frame& Evaluator::frameOf(const NestedAd& ad, const Frame& outer) {
  return nested_.try_emplace(ad.get(), Nested{ad, {ad.get(), &outer, outer.target}}).first->second.frame;
}

std::pair<const Expr*, const Frame*> Evaluator::resolve(const Name& name, const Frame& frame) {
  if (name.scope != Scope::target) {
    for (const Frame* scope = &frame; scope != nullptr; scope = scope->outer) {
      if (const Expr* found = scope->ad->find(name.text, name.hash)) return {found, scope};
    }
  }
  if (name.scope != Scope::my && frame.target != nullptr) {
    if (const Expr* found = frame.target->ad->find(name.text, name.hash)) return {found, frame.target};
  }
  return {};
}

Value Evaluator::evaluate(const Expr& expr, const Frame& frame) {
  Value scratch;
  const Value& result = view(expr, frame, scratch);
  if (&result == &scratch) return scratch;
  return result;
}

const Value& Evaluator::view(const Expr& expr, const Frame& frame, Value& scratch) {
  const Node& node = expr.node();
  if (const auto* literal = std::get_if<Value>(&node.data)) {
    spend(node.weight);
    const auto* ad = literal->as<NestedAd>();
    if (ad == nullptr) return *literal;
    // One tree can be evaluated in several frames, so each use of its ad needs an identity of its own.
    const NestedAd instance = std::make_shared<const Ad>(*ad);
    spend(8);
    frameOf(instance, frame);
    return scratch = instance;
  }
  spend(1);
  if (++depth_ > maxEvaluationDepth) throw LimitReached{};
  const Value* result = &scratch;
  if (const auto* name = std::get_if<Name>(&node.data)) {
    spend(node.weight * (frame.outer == nullptr ? 1 : depth_) - 1);
    if (const auto [found, scope] = resolve(*name, frame); found != nullptr) {
      result = &viewAttribute(*found, *scope, scratch);
    } else {
      scratch = specialName(*name, frame);
    }
  } else if (const auto* operation = std::get_if<Operation>(&node.data)) {
    scratch = operate(*operation, frame);
  } else if (const auto* selection = std::get_if<Selection>(&node.data)) {
    scratch = select(evaluate(selection->base, frame), selection->name, frame);
  } else {
    scratch = call(std::get<Call>(node.data), frame);
  }
  --depth_;
  return *result;
}

const Value& Evaluator::viewAttribute(const Expr& expr, const Frame& frame, Value& scratch) {
  if (expr.literal() != nullptr) return view(expr, frame, scratch);
  spend(depth_ / 16);
  for (const Active* active = active_; active != nullptr; active = active->caller) {
    if (active->node == &expr.node() && active->ad == frame.ad) throw CircularReference{};
  }
  const Active entry{&expr.node(), frame.ad, active_};
  struct Restore {
    const Active*& top;
    ~Restore() { top = top->caller; }
  } const restore{active_ = &entry};
  return view(expr, frame, scratch);
}

Value Evaluator::specialName(const Name& name, const Frame& frame) {
  const auto is = [&](std::string_view word) { return equalIgnoringCase(name.text, word); };
  if (is("CurrentTime")) return now();
  if (!namesAnAd(name)) return {};
  const Frame* named = &frame;
  if (is("target")) named = frame.target;
  if (is("parent")) named = frame.outer;
  if (is("root") || is("toplevel")) named = &outermost(frame);
  if (named == nullptr) return {};
  // A copy, because the value may outlive the caller's ad.
  const NestedAd copy = std::make_shared<const Ad>(*named->ad);
  spend(std::size_t{8} * Node(Value(copy)).weight);
  nested_.try_emplace(copy.get(), Nested{copy, *named});
  return copy;
}

Value Evaluator::operate(const Operation& operation, const Frame& frame) {
  const std::vector<Expr>& operands = operation.operands;
  if (operation.op == Op::logicalAnd || operation.op == Op::logicalOr) return logical(operation, frame);
  if (operation.op == Op::parentheses) return evaluate(operands[0], frame);
  if (operation.op == Op::list) {
    std::vector<Value> items;
    items.reserve(operands.size());
    for (const Expr& operand : operands) items.push_back(evaluate(operand, frame));
    return Value::list(std::move(items));
  }
  Value leftScratch;
  const Value& left = view(operands[0], frame, leftScratch);
  if (operands.size() == 1) return applyUnary(operation.op, left);
  if (operation.op == Op::orElse) return left.isUndefined() ? evaluate(operands[1], frame) : left;
  if (operation.op == Op::conditional) {
    if (left.number()) return evaluate(operands[left.isTrue() ? 1 : 2], frame);
    return left.isUndefined() ? Value() : ErrorValue{};
  }
  Value rightScratch;
  const Value& right = view(operands[1], frame, rightScratch);
  return operation.op == Op::subscript ? subscript(left, right, frame)
                                       : applyBinary(operation.op, left, right);
}

Value Evaluator::logical(const Operation& operation, const Frame& frame) {
  const bool decisive = operation.op == Op::logicalOr;
  bool undefined = false;
  Value scratch;
  for (const Expr& operand : operation.operands) {
    const Value& value = view(operand, frame, scratch);
    if (value.isUndefined()) {
      undefined = true;
    } else if (value.as<bool>() == nullptr && !value.number()) {
      return ErrorValue{};
    } else if (value.isTrue() == decisive) {
      return decisive;
    }
  }
  return undefined ? Value() : Value(!decisive);
}

Value Evaluator::subscript(const Value& base, const Value& index, const Frame& frame) {
  if (base.isError() || index.isError()) return ErrorValue{};
  if (base.isUndefined() || index.isUndefined()) return {};
  const auto* name = index.as<std::string>();
  if (name != nullptr && base.as<NestedAd>() != nullptr) return select(base, *name, frame);
  const auto* list = base.as<List>();
  const auto* position = index.as<std::int64_t>();
  if (list == nullptr || position == nullptr || *position < 0 || *position >= std::ssize(**list))
    return ErrorValue{};
  return (**list)[static_cast<std::size_t>(*position)];
}

Value Evaluator::select(const Value& base, std::string_view name, const Frame& frame) {
  spendOnBytes(name.size());
  if (const auto* list = base.as<List>()) {
    std::vector<Value> items;
    for (const Value& item : **list) items.push_back(select(item, name, frame));
    return Value::list(std::move(items));
  }
  const auto* ad = base.as<NestedAd>();
  if (ad == nullptr) return base.isUndefined() ? Value() : ErrorValue{};
  for (const Frame* scope = &frameOf(*ad, frame); scope != nullptr; scope = scope->outer) {
    spendOnBytes(name.size());
    if (const Expr* found = scope->ad->find(name)) {
      Value scratch;
      return viewAttribute(*found, *scope, scratch);
    }
  }
  return {};
}

Value Evaluator::call(const Call& call, const Frame& frame) {
  const Function* function = call.function;
  const std::size_t count = call.arguments.size();
  if (function == nullptr || count < function->fewest || count > function->most) return ErrorValue{};
  Arguments arguments{*this, frame, call.arguments};
  if ((function->traits & Function::lazy) == 0) {
    arguments.values.reserve(count);
    for (const Expr& argument : call.arguments) arguments.values.push_back(evaluate(argument, frame));
  }
  const bool strict = (function->traits & Function::strict) != 0;
  if (strict && arguments.anyError()) return ErrorValue{};
  if ((strict || (function->traits & Function::needsDefined) != 0) && arguments.anyUndefined()) return {};
  Value result = function->apply(arguments);
  if (const auto* text = result.as<std::string>()) spendOnBytes(text->size());
  return result;
}

}  // namespace gangway::classad
