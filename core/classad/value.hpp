// What a ClassAd expression evaluates to.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace gangway::classad {

class Ad;
class Value;

struct Undefined {};
struct ErrorValue {};
// A moment, and the offset east of UTC at which it is shown; both in seconds.
struct AbsoluteTime {
  std::int64_t seconds = 0;
  std::int64_t offset = 0;
};
struct RelativeTime {
  double seconds = 0;
};
using List = std::shared_ptr<const std::vector<Value>>;
using NestedAd = std::shared_ptr<const Ad>;

class Value {
 public:
  using Data = std::variant<Undefined, ErrorValue, bool, std::int64_t, double, std::string, List, NestedAd,
                            AbsoluteTime, RelativeTime>;

  Value() = default;
  Value(ErrorValue error) : data_(error) {}
  Value(bool boolean) : data_(boolean) {}
  template <std::integral Integer>
  Value(Integer integer) : data_(static_cast<std::int64_t>(integer)) {}
  Value(double real) : data_(real) {}
  Value(std::string string) : data_(std::move(string)) {}
  Value(const char* string) : data_(std::string(string)) {}
  Value(List list) : data_(std::move(list)) {}
  Value(NestedAd ad) : data_(std::move(ad)) {}
  Value(AbsoluteTime time) : data_(time) {}
  Value(RelativeTime time) : data_(time) {}

  static Value list(std::vector<Value> items);

  const Data& data() const { return data_; }
  // Null unless the value has exactly this type.
  template <class Type>
  const Type* as() const {
    return std::get_if<Type>(&data_);
  }
  bool isUndefined() const { return std::holds_alternative<Undefined>(data_); }
  bool isError() const { return std::holds_alternative<ErrorValue>(data_); }

  // True for `true` and for non-zero numbers, as Requirements and constraints are judged.
  bool isTrue() const;
  // The value of an integer, a real (truncated) or a boolean.
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;
  std::optional<std::string> string() const;

  // As a literal that parses back to this value. Always valid UTF-8: other bytes are escaped.
  std::string text() const;

 private:
  Data data_;
};

}  // namespace gangway::classad
