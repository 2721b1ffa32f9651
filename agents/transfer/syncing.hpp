// Puts files on the disk. Threads that want the same file or directory synced at the same time share one
// sync, as the jobs of a sweep do with their directory. All of this blocks, and throws FileError.
#pragma once

#include <set>
#include <string>

namespace gangway::transfer {

// Syncs files or directories as a group. A few are synced one by one, which troubles no other program; many
// take one sync of each file system that they are on.
void syncAll(const std::set<std::string>& paths);

void syncData(int file, const std::string& path);

}  // namespace gangway::transfer
