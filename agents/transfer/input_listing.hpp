// What a scratch directory held when its job started. It is a file in that directory, so that a restarted
// agent can tell too what the job has made. A job that deletes it only has its inputs returned as well.
#pragma once

#include <map>
#include <string>

#include "agents/transfer/link.hpp"

namespace gangway::transfer {

inline constexpr const char* inputListingName = ".gangway-inputs";

// By the path below the directory. A directory has the size -1.
using InputListing = std::map<std::string, FileState>;

// These block, and throw Error.
void writeInputListing(const std::string& scratch);
InputListing readInputListing(const std::string& scratch);

}  // namespace gangway::transfer
