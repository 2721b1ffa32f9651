#include "launcher/pool/joined_host.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/config/host_config.hpp"
#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "launcher/pool/local_pool.hpp"
#include "launcher/pool/services.hpp"

namespace gangway {

std::vector<Daemon> hostDaemons(const Home& home) {
  const HostConfig host = loadHostConfig(home);
  if (::access(home.root.c_str(), W_OK) != 0) {
    throw Error(
        fmt::format("this host's daemons, in {}, are its admin's; run this as root, or for a pool of your "
                    "own set GANGWAY_HOME",
                    home.root));
  }
  std::vector<Daemon> daemons = host.is(Role::negotiator) ? negotiatorsOf(home) : std::vector<Daemon>{};
  if (host.is(Role::submit)) daemons.push_back(agentOf(home, host.submitAgent(), {"--submit-only"}));
  if (host.is(Role::node)) daemons.push_back(agentOf(home, host.name));
  return daemons;
}

std::vector<std::string> startHost(const Home& home) {
  const std::vector<Daemon> daemons = hostDaemons(home);
  const Descriptor turn = takeTurn(home);
  std::vector<std::string> started;
  for (const Daemon& daemon : daemons) {
    if (daemon.pid()) continue;
    // Its unit starts only if this is there, and a manager may have been made a node after its set-up.
    if (daemon.name.ends_with(secondAgentSuffix)) makeDirectories(daemon.directory);
    startDaemons({daemon}, Lifetime::independent);
    started.push_back(daemon.name.ends_with(secondAgentSuffix) ? "the submit agent" : "the " + daemon.role);
  }
  return started;
}

}  // namespace gangway
