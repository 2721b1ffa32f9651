// The verbs of `gangway pool` that need OpenSSL. The program gangway-setup carries them out, so that other
// commands start without loading it.
#pragma once

namespace gangway {

inline constexpr const char* initSummary = "Make this host the manager of a new pool";
inline constexpr const char* tokenSummary = "Print a token with which hosts can join";
inline constexpr const char* joinSummary = "Make this host part of a pool";

}  // namespace gangway
