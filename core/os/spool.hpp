// A file that one process appends to while another reads it once, as a pipe that outlasts its reader's
// restart. The reader punches out what it has taken, so the file alone tells a writer how far ahead it is.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/os/descriptor.hpp"

namespace gangway {

// How far a writer may get ahead.
inline constexpr off_t spoolBytes = off_t{16} << 20;

// For the reader: gives back the disk space before `taken`, in whole MiB. `file` is open for writing.
void releaseSpool(int file, off_t taken);

// For a writer, who then waits. Never true on a file system that cannot punch holes.
bool spoolIsFull(int file);

// For a reader that will not be back once it has ended: marks the spools in `directory` as being read, for as
// long as the result lives. Throws Error.
Descriptor attendSpools(const std::string& directory);

// For a writer whose reader does that: empties the spool at `path` if the reader has gone, and says so.
bool dropUnattendedSpool(int file, const std::string& path);

}  // namespace gangway
