// The name and type of a built-in attribute. Code spells no such name as a string, so a typo does not
// compile:
//
//   const std::string owner = attr::owner.of(ad);
//   ad.set(attr::holdReason, reason);
//
// job.hpp, job_record.hpp and node.hpp have only the names that code uses. All else that is known of an
// attribute stands in the tables behind table.hpp, so changing it recompiles one file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway::classad {
class Ad;
}

namespace gangway::attr {

// What the attribute evaluates to. `expression` is for one that needs a context, or may have several types.
enum class Type : std::uint8_t { text, integer, real, flag, expression };

struct Name : std::string_view {
  constexpr Name(std::string_view spelling, Type kind) : std::string_view(spelling), type(kind) {}
  operator std::string() const { return {data(), size()}; }

  // Whether `other` is this name, in any letter case.
  bool is(std::string_view other) const;

  Type type;
};

// In each of these, of() gives the value in `ad`. Where that is missing or of another type, it gives the
// table's default, or else "", 0 or false. To tell a missing value apart, use Ad::get().

struct Text : Name {
  constexpr explicit Text(std::string_view spelling) : Name(spelling, Type::text) {}
  std::string of(const classad::Ad& ad) const;
};

struct Integer : Name {
  constexpr explicit Integer(std::string_view spelling) : Name(spelling, Type::integer) {}
  std::int64_t of(const classad::Ad& ad) const;
};

struct Real : Name {
  constexpr explicit Real(std::string_view spelling) : Name(spelling, Type::real) {}
  double of(const classad::Ad& ad) const;
};

struct Flag : Name {
  constexpr explicit Flag(std::string_view spelling) : Name(spelling, Type::flag) {}
  // A value of another type is false.
  bool of(const classad::Ad& ad) const;
};

struct Expression : Name {
  constexpr explicit Expression(std::string_view spelling) : Name(spelling, Type::expression) {}
};

}  // namespace gangway::attr
