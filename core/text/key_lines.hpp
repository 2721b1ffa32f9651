// Texts with one name and value on each line, as in /proc, /sys and /etc/os-release.
#pragma once

#include <string>
#include <string_view>

namespace gangway {

// The value on the first line that has `name` before its first `separator`, trimmed and without quotes. Empty
// if there is none.
std::string valueIn(std::string_view text, std::string_view name, char separator);

}  // namespace gangway
