// One host's own settings, host.toml (docs/configuration.md). `gangway pool init` and `join` write it; in a
// local pool it is optional. Whatever runs as root or widens trust is set here, and never by the negotiator.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/care_config.hpp"
#include "core/config/etcd_config.hpp"
#include "core/config/home.hpp"
#include "core/config/role.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

struct NetworkConfig {
  // The IP address on which this host's daemons listen; empty for all.
  std::string listen;
  // The negotiator's.
  std::uint16_t port = defaultPort;
  // Without it, the agent picks a port and keeps to it.
  std::optional<std::uint16_t> agentPort;
  // The host name or IP address at which other agents reach this one; empty for the one that the negotiator
  // sees.
  std::string advertise;
  // The interface or subnet for MPI's TCP traffic; empty to leave the choice to MPI.
  std::string mpiInterface;
};

// What a joined node offers in place of what it finds.
struct HardwareConfig {
  // An hwloc XML file, or a synthetic description.
  std::string topology;
  std::optional<MiB> memory;
};

// A manager that also computes has two agents. No host's name can end like this.
inline constexpr std::string_view secondAgentSuffix = "+submit";

struct HostConfig {
  // Both are empty in a local pool.
  std::string name;
  std::set<Role> roles;
  // Each is "host:port" or a socket's path.
  std::vector<std::string> negotiators;
  // Whom a negotiator that root starts runs as.
  std::string user;
  // Whether this host takes root's jobs.
  bool runAsRoot = false;
  NetworkConfig network;
  HardwareConfig hardware;
  IsolationConfig isolation;
  ScratchConfig scratch;
  HealthConfig health;
  EtcdConfig etcd;

  // Whether this is a host of a real pool, and not the home of a local one.
  bool joined() const { return !roles.empty(); }
  bool is(Role role) const { return roles.contains(role); }
  // The agent that serves this host's users. A node's agent always has the host's own name.
  std::string submitAgent() const { return is(Role::node) ? name + std::string(secondAgentSuffix) : name; }
};

// The host that an agent of a joined pool runs on.
std::string hostOfAgent(std::string agent);

// Throws Error with file, line, cause and remedy. An absent file gives the defaults.
HostConfig loadHostConfig(const Home& home);
// `path` is only for messages.
HostConfig parseHostConfig(std::string_view text, const std::string& path);

// Where this home's agents look for the negotiator, in order.
std::vector<std::string> negotiatorAddresses(const Home& home, const HostConfig& host);

// Throws Error unless `name` can name a host.
void checkHostName(const std::string& name);

}  // namespace gangway
