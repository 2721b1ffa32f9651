// Text operations that ClassAd functions, submit macros and the condor_* commands share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/classad/value.hpp"

namespace gangway::classad {

// printf for one value, safe for any `format`: it may hold one conversion, no wider than 9,999. Besides C's,
// %v is any value with strings bare, and %V with strings quoted. A value that does not suit the conversion
// prints as nothing. Throws Error.
std::string formatted(std::string_view format, const Value& value);

// A negative `start` counts from the end; a negative `length` leaves that much off the end.
std::string_view substring(std::string_view text, std::int64_t start, std::int64_t length);

}  // namespace gangway::classad
