// On a host that has Gangway's units, systemd runs the daemons of the system's home, so that they get cgroups
// of their own and come back after a reboot.
#pragma once

#include <string>

#include "launcher/pool/daemon.hpp"

namespace gangway {

bool belongsToSystemd(const Daemon& daemon);

// `verb` is "start" or "stop". Returns once that is done. Throws Error.
void askSystemd(const std::string& verb, const Daemon& daemon);

}  // namespace gangway
