// The syntax of the Arguments and Environment attributes: spaces separate words, single quotes group them,
// and '' inside quotes is one quote.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gangway {

// Throws Error.
std::vector<std::string> splitWords(std::string_view text);
std::string joinWords(const std::vector<std::string>& words);

}  // namespace gangway
