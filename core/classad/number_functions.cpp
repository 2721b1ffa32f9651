// Functions that convert to numbers, round and raise them.
#include <cmath>
#include <cstdlib>
#include <random>

#include "core/classad/functions.hpp"
#include "core/classad/operators.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

Value integerOf(std::optional<double> real) {
  const auto whole = real ? Value(*real).integer() : std::nullopt;
  return whole ? Value(*whole) : ErrorValue{};
}

Value toInteger(const Arguments& arguments) {
  if (const auto whole = arguments[0].integer()) return *whole;
  if (const auto* text = arguments.string(0)) {
    // Going through a real would lose the low digits of a long one.
    if (const auto whole = parseInteger(trim(*text))) return *whole;
  }
  return integerOf(toReal(arguments[0]));
}

Value real(const Arguments& arguments) {
  const auto number = toReal(arguments[0]);
  return number ? Value(*number) : ErrorValue{};
}

Value boolean(const Arguments& arguments) {
  if (const auto* text = arguments.string(0)) {
    const bool isTrue = equalIgnoringCase(*text, "true");
    return isTrue || equalIgnoringCase(*text, "false") ? Value(isTrue) : Value();
  }
  const auto number = toReal(arguments[0]);
  return number ? Value(*number != 0) : ErrorValue{};
}

Value rounded(const Value& value, double (*round)(double)) {
  if (value.as<std::int64_t>() != nullptr) return value;
  const auto number = toReal(value);
  return number ? integerOf(round(*number)) : ErrorValue{};
}

Value power(const Arguments& arguments) {
  const auto base = toReal(arguments[0]);
  const auto exponent = toReal(arguments[1]);
  if (!base || !exponent) return ErrorValue{};
  if (arguments[0].as<std::int64_t>() == nullptr || arguments[1].as<std::int64_t>() == nullptr ||
      *exponent < 0) {
    return std::pow(*base, *exponent);
  }
  std::uint64_t result = 1;
  auto square = static_cast<std::uint64_t>(*arguments[0].integer());
  for (std::int64_t rest = *arguments[1].integer(); rest > 0; rest /= 2, square *= square) {
    if (rest % 2 == 1) result *= square;
  }
  return result;
}

// The least multiple of `step` that is no less than `value`.
Value multipleOf(const Value& value, const Value& step) {
  const auto size = toReal(step);
  if (!size) return ErrorValue{};
  if (std::abs(*size) <= 1e-8) return value;
  const double steps = std::ceil(*toReal(value) / *size);
  if (step.as<std::int64_t>() == nullptr || value.as<double>() != nullptr) return steps * *size;
  return applyBinary(Op::multiply, integerOf(steps), step);
}

Value quantize(const Arguments& arguments) {
  const auto number = toReal(arguments[0]);
  if (!number) return ErrorValue{};
  const auto* list = arguments[1].as<List>();
  if (list == nullptr) return multipleOf(arguments[0], arguments[1]);
  for (const Value& item : **list) {
    const auto level = toReal(item);
    if (!level) return ErrorValue{};
    if (*level >= *number) return item;
  }
  return (*list)->empty() ? arguments[0] : multipleOf(arguments[0], (*list)->back());
}

Value random(const Arguments& arguments) {
  thread_local std::mt19937_64 generator{std::random_device{}()};
  const Value limit = arguments.size() == 0 ? Value(1.0) : arguments[0];
  if (const auto* whole = limit.as<std::int64_t>(); whole != nullptr && *whole > 0) {
    return std::uniform_int_distribution<std::int64_t>(0, *whole - 1)(generator);
  }
  if (const auto* real = limit.as<double>(); real != nullptr && *real > 0) {
    return std::uniform_real_distribution<double>()(generator) * *real;
  }
  return ErrorValue{};
}

constexpr Function numberTable[] = {
    {"int", 1, 1, toInteger, Function::strict},
    {"real", 1, 1, real, Function::strict},
    {"bool", 1, 1, boolean, Function::strict},
    {"floor", 1, 1, [](const Arguments& arguments) { return rounded(arguments[0], ::floor); }},
    {"ceiling", 1, 1, [](const Arguments& arguments) { return rounded(arguments[0], ::ceil); }},
    {"ceil", 1, 1, [](const Arguments& arguments) { return rounded(arguments[0], ::ceil); }},
    {"round", 1, 1, [](const Arguments& arguments) { return rounded(arguments[0], ::rint); }},
    {"pow", 2, 2, power},
    {"quantize", 2, 2, quantize},
    {"random", 0, 1, random, Function::changes},
};

}  // namespace

std::optional<double> toReal(const Value& value) {
  if (const auto* text = value.as<std::string>()) {
    char* end = nullptr;
    const double number = std::strtod(text->c_str(), &end);
    return end == text->c_str() ? std::nullopt : std::optional(number);
  }
  if (const auto* moment = value.as<AbsoluteTime>()) return static_cast<double>(moment->seconds);
  if (const auto* span = value.as<RelativeTime>()) return span->seconds;
  return value.number();
}

std::span<const Function> numberFunctions() {
  return numberTable;
}

}  // namespace gangway::classad
