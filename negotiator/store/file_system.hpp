// SQLite's write-ahead log has an index that its connections share by mapping a file, which network file
// systems do not keep coherent, and some refuse. A store on one uses a rollback journal instead.
#pragma once

#include <string>

namespace gangway {

// Also true under FUSE, which may be anything.
bool isOnNetworkFileSystem(const std::string& path);

}  // namespace gangway
