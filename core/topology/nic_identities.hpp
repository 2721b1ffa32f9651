// A discovered topology has its NICs' addresses and GUIDs, by which Open MPI 5 finds the nearest NIC.
#pragma once

#include <string>

namespace gangway {

// Without them, like machines have the same text, which the pool keeps once. Throws Error.
std::string withoutNicIdentities(const std::string& xml);

}  // namespace gangway
