// Whole-file operations. All block, and throw Error naming the path.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/descriptor.hpp"

namespace gangway {

// open(2), always with close-on-exec.
Descriptor openFile(const std::string& path, int flags, mode_t mode = 0666);

// Refuses a file of more than `limit` bytes without reading the rest.
std::string readFile(const std::string& path, std::size_t limit = std::size_t{256} << 20);

// For the small files of /proc, /sys and the like, which come and go. Empty if it cannot be read; it never
// throws.
std::string readIfThere(const std::string& path);

// Readers see the old contents or the new, never a part.
void replaceFile(const std::string& path, std::string_view contents, mode_t mode = 0600);

// The same for a file that only its owner may read, and that must outlast a power cut. With `keep`, one that
// is there already stays.
void saveSecret(const std::string& path, std::string_view contents, bool keep = false);

// False, with errno set, if not every byte could be written.
[[nodiscard]] bool writeAll(int fd, std::string_view bytes);

// Without "." and "..", in no order. None if the directory cannot be read.
std::vector<std::string> namesIn(const std::string& directory);

// Also makes missing parents.
void makeDirectories(const std::string& path, mode_t mode = 0700);

// Also removes what a job left read-only. Follows no symbolic link; a missing path is no error.
void removeTree(const std::string& path);

// The path of the program `name` in the folder of the running one.
std::string siblingProgram(std::string_view name);

}  // namespace gangway
