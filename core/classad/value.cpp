#include "core/classad/value.hpp"

#include <cmath>
#include <limits>

#include "core/classad/unparse.hpp"

namespace gangway::classad {

Value Value::list(std::vector<Value> items) {
  return {std::make_shared<const std::vector<Value>>(std::move(items))};
}

bool Value::isTrue() const {
  if (const auto* boolean = as<bool>()) return *boolean;
  return number().value_or(0) != 0;
}

std::optional<std::int64_t> Value::integer() const {
  if (const auto* whole = as<std::int64_t>()) return *whole;
  if (const auto* boolean = as<bool>()) return *boolean ? 1 : 0;
  const auto* real = as<double>();
  if (real == nullptr || std::isnan(*real)) return std::nullopt;
  if (*real >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  if (*real < -0x1p63) return std::numeric_limits<std::int64_t>::min();
  return static_cast<std::int64_t>(*real);
}

std::optional<double> Value::number() const {
  if (const auto* real = as<double>()) return *real;
  if (const auto whole = integer()) return static_cast<double>(*whole);
  return std::nullopt;
}

std::optional<std::string> Value::string() const {
  if (const auto* characters = as<std::string>()) return *characters;
  return std::nullopt;
}

std::string Value::text() const {
  return unparse(*this, Style::exact);
}

}  // namespace gangway::classad
