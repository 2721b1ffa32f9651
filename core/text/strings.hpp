// ASCII string operations. None depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway {

std::string lowerCase(std::string_view text);
std::string upperCase(std::string_view text);
bool equalIgnoringCase(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);
// Some editors begin a file of UTF-8 with one.
std::string_view withoutByteOrderMark(std::string_view text);

// The non-empty pieces between any of the `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string replaceAll(std::string text, std::string_view from, std::string_view to);

// The whole of `text` as a decimal integer.
std::optional<std::int64_t> parseInteger(std::string_view text);

// "1 job", "2 jobs".
std::string counted(std::int64_t count, std::string_view noun);

// The candidate that `word` most likely is a typo of, if one is close enough.
std::optional<std::string> closestWord(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace gangway
