// The signals by which a user ends a command, for commands that remove their job before they go.
#pragma once

#include <csignal>

namespace gangway {

// Without SIGHUP if the caller ignores it, as under nohup.
sigset_t endingSignals();

}  // namespace gangway
