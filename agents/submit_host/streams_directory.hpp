// Where every user's "gangway run" makes a private directory for its streams. All may write there, so it is
// kept out of the host's home, which may hold the store: `streams` there is a link to a directory in /tmp.
#pragma once

#include "core/config/home.hpp"
#include "core/os/descriptor.hpp"

namespace gangway {

// Makes the directory and the link, unless `streams` already leads to one of the agent's own elsewhere. The
// result is a lock that keeps cleaners of /tmp away. Blocks, and throws Error.
Descriptor openStreamsDirectory(const Home& home);

}  // namespace gangway
