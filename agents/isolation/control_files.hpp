// Reads and writes the files of a cgroup. None of them is on a disk.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::isolation {

// Trimmed. Empty if there is no such file.
std::string readControl(const std::string& path);

// False, with errno set, on failure.
bool tryWriteControl(const std::string& path, std::string_view value);
// Throws Error.
void writeControl(const std::string& path, std::string_view value);

// The file's one number, or the one for `key` among lines of the form "key number". 0 if it is not there.
std::int64_t numberIn(const std::string& path);
std::int64_t numberFor(std::string_view lines, std::string_view key);

std::vector<pid_t> membersOf(const std::string& cgroup);

// Kills all that is in the cgroup or beneath it, and removes them if they are empty by now. Never waits. True
// if the cgroup is gone.
bool tearDown(const std::string& cgroup);

}  // namespace gangway::isolation
