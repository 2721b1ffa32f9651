// gangway pool init: makes a pool's authority and its first files.
#include <fmt/core.h>
#include <unistd.h>

#include "core/config/pool_config.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/host_port.hpp"
#include "core/tls/authority.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/pool/joined_host.hpp"
#include "launcher/setup/new_host.hpp"
#include "launcher/setup/verbs.hpp"

namespace gangway::setup {
namespace {

std::string addressToJoin(const NetworkConfig& network) {
  std::string host = network.advertise.empty() ? network.listen : network.advertise;
  if (host.empty() || host == "::" || host == "0.0.0.0") host = hostName();
  return network.port == defaultPort ? host : HostPort{host, network.port}.text();
}

}  // namespace

int init(CommandLine& line) {
  HostOptions options;
  options.declare(line);
  line.note(
      "The manager runs the negotiator, and is a submit host. Its state is in $GANGWAY_HOME, or for root in\n"
      "/var/lib/gangway. This makes the pool's certificate authority, pool.toml, host.toml, and join-token,\n"
      "with which nodes can join for a day.");
  line.example("gangway pool init", "on the manager, as root");
  line.example("gangway pool init --compute", "on a head node that also runs jobs");
  line.example("gangway pool init --listen 10.0.0.1", "only on the cluster's own network");
  line.parse();
  options.check(Role::negotiator);

  const Home home = homeToSetUp();
  if (const HostConfig earlier = loadHostConfig(home); earlier.joined()) {
    throw Error(
        fmt::format("this host is in a pool already, as {} in {}; \"gangway pool start\" starts its daemons",
                    earlier.name, home.root));
  }
  const HostConfig host = options.describe(home, Role::negotiator);
  loadPoolConfig(home.config());
  const std::string hostText = hostFileText(home, host);
  makeHome(home, host);
  const Authority authority = Authority::loadOrCreate(home.authority());
  handOver(home, host);
  const std::string tokenPath = home.root + "/join-token";
  const Time now = currentTime();
  saveSecret(tokenPath, authority.sign({Role::node, now, now + std::chrono::days(1)}).text() + "\n");
  if (::access(home.config().c_str(), F_OK) != 0) savePublic(home.config(), poolFileText);
  options.saveTopology(host);
  savePublic(home.hostConfig(), hostText);

  if (!options.noStart) startHost(home);
  print(
      printableLines(fmt::format("Made a pool, with {} as its manager{}. {}\nIts settings are in {}.\n\n"
                                 "To add a node within a day, copy {} to it, and run there:\n\n"
                                 "    gangway pool join {} --token-file join-token\n\n"
                                 "\"gangway pool token\" makes further tokens, also for submit hosts.\n",
                                 host.name, options.compute ? " and its first node" : "",
                                 options.noStart ? "\"gangway pool start\" starts it." : "It is running.",
                                 home.config(), tokenPath, addressToJoin(host.network))));
  warnAboutHome(home);
  return 0;
}

}  // namespace gangway::setup
