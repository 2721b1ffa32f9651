// condor_chirp's put, fetch, stat and remove, for a job whose node does not share its submit host's files.
// All of this blocks, and throws Error.
#pragma once

#include <string>

#include "agents/transfer/transfer_client.hpp"

namespace gangway::transfer {

// `local` is the file on the node that is put, or fetched into. Gives what is to be printed. A remote I/O
// request that is cut is not repeated, since it may have appended. Also throws Cancelled.
std::string runRemoteIo(TransferClient& client, const RemoteIo& remoteIo, const std::string& local);

// The submit host's side, on the file at `path`. Also throws LinkLost.
void serveRemoteIo(const Link& link, const RemoteIo& remoteIo, const std::string& path);

}  // namespace gangway::transfer
