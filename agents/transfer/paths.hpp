// Paths as text. Nothing here touches a disk.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gangway::transfer {

// Without trailing slashes: "c" of "a/b/c/".
std::string baseName(std::string_view path);
// "/a/b" of "/a/b/c", and "/" of "/a".
std::string parentOf(const std::string& path);
// `path` itself if it is absolute; either may be empty.
std::string below(const std::string& directory, const std::string& path);
// Without "." and repeated or trailing slashes.
std::string tidied(std::string_view relative);

// The fields of a list of paths, each of which ends in a zero byte. One that was cut short is left out.
std::vector<std::string> zeroEnded(std::string_view list);

// Whether `name` can only lead to something inside the directory that it is taken from.
bool staysInside(std::string_view name);

}  // namespace gangway::transfer
