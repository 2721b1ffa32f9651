#include "core/classad/operators.hpp"

#include <cmath>

#include "core/classad/characters.hpp"

namespace gangway::classad {
namespace {

std::uint64_t bits(std::int64_t integer) {
  return static_cast<std::uint64_t>(integer);
}

template <class Number>
bool ordered(Op op, Number left, Number right) {
  switch (op) {
    case Op::equal:
      return left == right;
    case Op::notEqual:
      return left != right;
    case Op::less:
      return left < right;
    case Op::lessOrEqual:
      return left <= right;
    case Op::greater:
      return left > right;
    default:
      return left >= right;
  }
}

bool isWhole(const Value& value) {
  return value.as<std::int64_t>() != nullptr || value.as<bool>() != nullptr;
}

Value compare(Op op, const Value& left, const Value& right) {
  if (isWhole(left) && isWhole(right)) return ordered(op, *left.integer(), *right.integer());
  if (left.data().index() == right.data().index()) {
    if (const auto* text = left.as<std::string>())
      return ordered(op, compareIgnoringCase(*text, *right.as<std::string>()), 0);
    if (const auto* moment = left.as<AbsoluteTime>())
      return ordered(op, moment->seconds, right.as<AbsoluteTime>()->seconds);
    if (const auto* span = left.as<RelativeTime>())
      return ordered(op, span->seconds, right.as<RelativeTime>()->seconds);
  }
  const auto a = left.number();
  const auto b = right.number();
  return a && b ? Value(ordered(op, *a, *b)) : ErrorValue{};
}

bool identical(const Value& left, const Value& right) {
  if (left.data().index() != right.data().index()) return false;
  if (left.isUndefined() || left.isError()) return true;
  if (const auto* text = left.as<std::string>()) return *text == *right.as<std::string>();
  return compare(Op::equal, left, right).isTrue();
}

Value integerArithmetic(Op op, std::int64_t left, std::int64_t right) {
  if (op == Op::add) return bits(left) + bits(right);
  if (op == Op::subtract) return bits(left) - bits(right);
  if (op == Op::multiply) return bits(left) * bits(right);
  if (right == 0) return ErrorValue{};
  // The processor traps on the smallest integer divided by -1.
  if (right == -1) return op == Op::divide ? -bits(left) : 0;
  return op == Op::divide ? left / right : left % right;
}

Value realArithmetic(Op op, double left, double right) {
  double result = 0;
  switch (op) {
    case Op::add:
      result = left + right;
      break;
    case Op::subtract:
      result = left - right;
      break;
    case Op::multiply:
      result = left * right;
      break;
    case Op::divide:
      result = left / right;
      break;
    default:
      return ErrorValue{};
  }
  // As in HTCondor, where only the positive infinity is an error.
  return result == HUGE_VAL ? ErrorValue{} : Value(result);
}

Value timeArithmetic(Op op, const Value& left, const Value& right) {
  const auto* leftMoment = left.as<AbsoluteTime>();
  const auto* rightMoment = right.as<AbsoluteTime>();
  const auto* leftSpan = left.as<RelativeTime>();
  const auto* rightSpan = right.as<RelativeTime>();
  const auto span = [op](double a, double b) -> Value {
    const auto seconds = realArithmetic(op, a, b).number();
    return seconds && std::isfinite(*seconds) ? Value(RelativeTime{*seconds}) : ErrorValue{};
  };
  const auto shifted = [op](AbsoluteTime moment, RelativeTime by) {
    return AbsoluteTime{
        *integerArithmetic(op, moment.seconds, Value(by.seconds).integer().value_or(0)).integer(),
        moment.offset};
  };
  if (op == Op::add || op == Op::subtract) {
    if (leftSpan && rightSpan) return span(leftSpan->seconds, rightSpan->seconds);
    if (leftMoment && rightSpan) return shifted(*leftMoment, *rightSpan);
    if (op == Op::add && leftSpan && rightMoment) return shifted(*rightMoment, *leftSpan);
    if (op == Op::subtract && leftMoment && rightMoment) {
      return span(static_cast<double>(leftMoment->seconds), static_cast<double>(rightMoment->seconds));
    }
  } else if (leftSpan && right.number()) {
    return span(leftSpan->seconds, *right.number());
  } else if (op == Op::multiply && rightSpan && left.number()) {
    return span(*left.number(), rightSpan->seconds);
  }
  return ErrorValue{};
}

Value arithmetic(Op op, const Value& left, const Value& right) {
  if (isWhole(left) && isWhole(right)) return integerArithmetic(op, *left.integer(), *right.integer());
  const auto a = left.number();
  const auto b = right.number();
  return a && b ? realArithmetic(op, *a, *b) : timeArithmetic(op, left, right);
}

Value bitwise(Op op, const Value& left, const Value& right) {
  const auto* a = left.as<std::int64_t>();
  const auto* b = right.as<std::int64_t>();
  if (a == nullptr || b == nullptr) return ErrorValue{};
  const std::uint64_t distance = bits(*b) % 64;
  switch (op) {
    case Op::bitOr:
      return *a | *b;
    case Op::bitXor:
      return *a ^ *b;
    case Op::bitAnd:
      return *a & *b;
    case Op::shiftLeft:
      return bits(*a) << distance;
    case Op::shiftRight:
      return *a >> distance;
    default:
      return bits(*a) >> distance;
  }
}

}  // namespace

Value applyUnary(Op op, const Value& operand) {
  if (operand.isUndefined()) return operand;
  const auto* whole = operand.as<std::int64_t>();
  if (op == Op::logicalNot) return operand.number() ? Value(!operand.isTrue()) : ErrorValue{};
  if (op == Op::bitNot) return whole != nullptr ? Value(~*whole) : ErrorValue{};
  if (op == Op::plus) return applyUnary(Op::negate, operand).isError() ? ErrorValue{} : operand;
  if (whole != nullptr) return -bits(*whole);
  if (const auto* real = operand.as<double>()) return -*real;
  if (const auto* span = operand.as<RelativeTime>()) return RelativeTime{-span->seconds};
  return ErrorValue{};
}

Value applyBinary(Op op, const Value& left, const Value& right) {
  if (op == Op::identical || op == Op::notIdentical) {
    const bool compound = left.as<List>() != nullptr || left.as<NestedAd>() != nullptr;
    if (compound && left.data().index() == right.data().index()) return ErrorValue{};
    return identical(left, right) == (op == Op::identical);
  }
  if (left.isError() || right.isError()) return ErrorValue{};
  if (left.isUndefined() || right.isUndefined()) return {};
  switch (op) {
    case Op::equal:
    case Op::notEqual:
    case Op::less:
    case Op::lessOrEqual:
    case Op::greater:
    case Op::greaterOrEqual:
      return compare(op, left, right);
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::modulo:
      return arithmetic(op, left, right);
    default:
      return bitwise(op, left, right);
  }
}

}  // namespace gangway::classad
