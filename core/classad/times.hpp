// The written forms of ClassAd times.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/classad/value.hpp"

namespace gangway::classad {

// "2026-03-01T14:05:09+01:00"
std::string timeText(AbsoluteTime time);
// "1+02:03:04.500", without leading parts that are zero.
std::string timeText(RelativeTime time);

// The forms above, with or without punctuation. A time without a zone is local.
std::optional<AbsoluteTime> parseAbsoluteTime(std::string_view text);
// The form above, or "1d 2h 3m 4.5s".
std::optional<RelativeTime> parseRelativeTime(std::string_view text);

// The local zone's offset east of UTC at that moment, in seconds.
std::int64_t localOffset(std::int64_t seconds);

}  // namespace gangway::classad
