#include "core/config/host_config.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "core/config/pool_config.hpp"
#include "core/config/setting.hpp"
#include "core/os/files.hpp"
#include "core/text/host_port.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

std::uint16_t portSetting(const Setting& setting) {
  return static_cast<std::uint16_t>(setting.count(1, UINT16_MAX));
}

std::string hostSetting(const Setting& setting) {
  const std::string text = setting.string();
  if (trim(text).empty()) return "";
  const HostPort address = setting.locate([&] { return HostPort::parse(text); });
  if (address.port != 0) setting.fail(setting.name() + " takes no port; set port or agent_port beside it");
  return address.host;
}

std::string addressSetting(const Setting& setting) {
  std::string text = setting.string();
  if (isSocketPath(text)) return text;
  return setting.locate([&] { return HostPort::parse(text, defaultPort).text(); });
}

void readRoles(const Setting& list, std::set<Role>& roles) {
  for (const Setting& element : list.elements()) {
    const auto role = roleNamed(lowerCase(trim(element.string())));
    if (!role) element.fail("a role is \"negotiator\", \"submit\" or \"node\"");
    roles.insert(*role);
  }
  if (roles.contains(Role::node) && roles.size() > 1 && !roles.contains(Role::negotiator)) {
    list.fail(
        "a node has no other role, unless it is a manager; join the pool again, with another GANGWAY_HOME "
        "and "
        "name");
  }
}

void readNetwork(const Setting& table, NetworkConfig& network) {
  table.read({
      {"listen", [&](const Setting& s) { network.listen = hostSetting(s); }},
      {"port", [&](const Setting& s) { network.port = portSetting(s); }},
      {"agent_port", [&](const Setting& s) { network.agentPort = portSetting(s); }},
      {"advertise", [&](const Setting& s) { network.advertise = hostSetting(s); }},
      {"mpi_interface", [&](const Setting& s) { network.mpiInterface = trim(s.string()); }},
  });
}

void readHardware(const Setting& table, HardwareConfig& hardware) {
  table.read({
      {"topology", [&](const Setting& s) { hardware.topology = s.string(); }},
      {"memory", [&](const Setting& s) { hardware.memory = s.size(); }},
  });
}

}  // namespace

std::string hostOfAgent(std::string agent) {
  if (agent.ends_with(secondAgentSuffix)) agent.resize(agent.size() - secondAgentSuffix.size());
  return agent;
}

void checkHostName(const std::string& name) {
  constexpr std::size_t longest = 64;
  if (name.empty() || name.size() > longest || name.starts_with('.') || name.starts_with('-') ||
      lowerCase(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") != std::string::npos) {
    throw Error(fmt::format(
        "\"{}\" cannot name a host; use up to {} letters, digits, hyphens, underscores and inner dots", name,
        longest));
  }
}

HostConfig parseHostConfig(std::string_view text, const std::string& path) {
  const SettingsFile file(path, text);
  const toml::table root = file.parse();
  HostConfig config;
  Setting(file, root)
      .refuse({"admins", "jobs", "history", "mpi", "transfer", "security", "scheduling", "groups", "limits",
               "switches", "nodes", "portal"},
              "the manager's pool.toml");
  Setting(file, root)
      .read({
          {"name",
           [&](const Setting& s) {
             config.name = s.string();
             s.locate([&] { checkHostName(config.name); });
           }},
          {"roles", [&](const Setting& s) { readRoles(s, config.roles); }},
          {"negotiators",
           [&](const Setting& s) {
             for (const Setting& element : s.elements())
               config.negotiators.push_back(addressSetting(element));
           }},
          {"user", [&](const Setting& s) { config.user = s.string(); }},
          {"run_as_root", [&](const Setting& s) { config.runAsRoot = s.boolean(); }},
          {"network", [&](const Setting& table) { readNetwork(table, config.network); }},
          {"hardware", [&](const Setting& table) { readHardware(table, config.hardware); }},
          {"isolation", [&](const Setting& table) { readIsolation(table, config.isolation); }},
          {"scratch", [&](const Setting& table) { readScratch(table, config.scratch); }},
          {"health", [&](const Setting& table) { readHealth(table, config.health); }},
          {"etcd", [&](const Setting& table) { readEtcd(table, config.etcd); }},
      });
  if (config.joined() && config.name.empty())
    throw Error(path + ": there is no name; add name = \"…\", as this host was called when it joined");
  if (config.joined() && !config.is(Role::negotiator) && config.negotiators.empty())
    throw Error(path + ": there are no negotiators; add negotiators = [\"HOST:PORT\"]");
  return config;
}

HostConfig loadHostConfig(const Home& home) {
  const std::string path = home.hostConfig();
  const bool absent = ::access(path.c_str(), F_OK) != 0 && errno == ENOENT;
  HostConfig config = absent ? HostConfig{} : parseHostConfig(readFile(path, maxConfigBytes), path);
  if (const LocalEtcd local(home); !config.joined() && local.exists()) {
    config.etcd = local.config();
    config.negotiators.clear();
    for (const char* name : LocalEtcd::negotiators) {
      config.negotiators.push_back(Home{home.root, name}.negotiatorSocket());
    }
  }
  return config;
}

std::vector<std::string> negotiatorAddresses(const Home& home, const HostConfig& host) {
  std::vector<std::string> addresses = host.negotiators;
  if (host.is(Role::negotiator) || addresses.empty())
    addresses.insert(addresses.begin(), home.negotiatorSocket());
  return addresses;
}

}  // namespace gangway
