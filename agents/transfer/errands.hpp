// condor_chirp's put, fetch, stat and remove, for a job whose node does not share its submit host's files.
// All of this blocks, and throws Error.
#pragma once

#include <string>

#include "agents/transfer/caller.hpp"

namespace gangway::transfer {

// `local` is the file on the node that is put, or fetched into. Gives what is to be printed. An errand that
// is cut is not repeated, since it may have appended. Also throws Cancelled.
std::string runErrand(Caller& caller, const Errand& errand, const std::string& local);

// The submit host's side, on the file at `path`. Also throws LinkLost.
void serveErrand(const Link& link, const Errand& errand, const std::string& path);

}  // namespace gangway::transfer
