#include "launcher/setup/new_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/config/pool_config.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/unix_user.hpp"
#include "core/text/strings.hpp"
#include "core/topology/topology.hpp"
#include "core/transport/network.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/pool/layout.hpp"

namespace gangway::setup {
namespace {

// The package makes it.
constexpr const char* serviceUser = "gangway";

bool isHomeNamed() {
  const char* named = std::getenv("GANGWAY_HOME");
  return named != nullptr && *named != '\0';
}

template <class Check>
auto blaming(std::string_view option, Check check) {
  try {
    return check();
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", option, failure.what()));
  }
}

std::string negotiatorUser(const std::optional<std::string>& given) {
  if (!given) return ::geteuid() == 0 && findUnixUser(serviceUser) ? serviceUser : "";
  const auto account = findUnixUser(*given);
  if (!account)
    throw Error(fmt::format("--user: there is no user \"{}\" on this host; add one first", *given));
  if (::geteuid() != 0 && account->uid != ::geteuid())
    throw Error("--user: only root can run the negotiator as someone else; leave it out");
  return *given;
}

void chooseAddress(const std::optional<std::string>& listen, HostConfig& host) {
  const bool manager = host.is(Role::negotiator);
  HostPort where{"", manager ? defaultPort : std::uint16_t{0}};
  if (listen) where = blaming("--listen", [&] { return HostPort::parse(*listen, where.port); });
  try {
    const std::uint16_t port = ownEnd(listenOn(where.text()).get()).port;
    host.network.listen = where.host;
    if (manager) host.network.port = port;
    if (!manager && where.port != 0) host.network.agentPort = port;
  } catch (const Error& failure) {
    throw Error(fmt::format("{}; give --listen an address of this host, and a free port", failure.what()));
  }
}

// A JSON string or array of strings is also TOML's.
std::string settingLine(std::string_view key, const nlohmann::json& value) {
  return fmt::format("{} = {}\n", key, value.dump());
}

std::string tableText(std::string_view name, const std::string& lines) {
  return lines.empty() ? "" : fmt::format("\n[{}]\n{}", name, lines);
}

void setMode(const std::string& path, mode_t mode) {
  if (::chmod(path.c_str(), mode) != 0) throw systemError("cannot set the mode of " + path);
}

}  // namespace

Home homeToSetUp() {
  return !isHomeNamed() && ::geteuid() == 0 ? Home{systemHome} : Home::fromEnvironment();
}

void warnAboutHome(const Home& home) {
  if (isHomeNamed()) return;
  if (::geteuid() != 0) {
    printWarning(
        fmt::format("without root, {} serves only you; for all users, set this host up as root", home.root));
  } else if (const Home usual = Home::fromEnvironment(); usual.root != home.root) {
    printWarning(fmt::format(
        "your commands still go to the local pool in {0}; stop it and remove {0}, or set GANGWAY_HOME={1}",
        usual.root, home.root));
  }
}

void HostOptions::declare(CommandLine& line) {
  line.option("--name", "NAME", name, "what the pool calls this host (default: its short host name)");
  line.option("--listen", "ADDRESS[:PORT]", listen, "listen only there (default: every interface)");
  line.option("--advertise", "HOST", advertise,
              "where other hosts reach this one (default: where it calls the manager from)");
  line.option("--user", "USER", user,
              "run a manager's negotiator as this user (default: gangway, if there is one)");
  line.flag("--no-start", noStart, "write the files, but start no daemon");
  line.flag("--compute", compute, "run jobs on this manager too");
  line.option("--cpus", "COUNT", cpus, "pretend to have this many cores", 1, maxPretendCpus);
  line.option("--memory", memory, "offer this much memory, such as 60G (default: all)");
  line.option("--topology", "HARDWARE", topology,
              "pretend hardware: an hwloc XML file, or \"pack:2 core:8 pu:2\"");
}

void HostOptions::check(Role role) const {
  if (compute && role != Role::negotiator)
    throw UsageError("--compute is for a manager; any other host is either a node or a submit host");
  if (cpus && topology) throw UsageError("--cpus and --topology both describe the hardware; give one");
  if (role != Role::node && !compute && (cpus || topology || memory)) {
    throw UsageError(
        fmt::format("only a node has hardware to offer; leave out --cpus, --memory and --topology{}",
                    role == Role::negotiator ? ", or add --compute" : ""));
  }
  if (memory && memory->count < 1) throw UsageError("--memory: a node needs at least 1 MiB");
}

void HostOptions::saveTopology(const HostConfig& host) const {
  if (topology) savePublic(host.hardware.topology, pretendTopology(*topology));
}

HostConfig HostOptions::describe(const Home& home, Role role) const {
  const std::string own = hostName();
  HostConfig host{.name = name.value_or(own.substr(0, own.find('.'))), .roles = {role}};
  blaming(name ? "--name" : "this host needs a --name", [&] { checkHostName(host.name); });
  if (compute) host.roles.insert(Role::node);
  if (host.is(Role::node) && host.name == submitAgentName)
    throw Error(fmt::format("a node cannot be named \"{}\"; give another --name", host.name));
  if (role == Role::negotiator) {
    host.roles.insert(Role::submit);
    host.user = negotiatorUser(user);
  } else if (user) {
    throw UsageError("--user is for a manager; an agent runs as whoever starts it");
  }
  if (advertise) {
    const HostPort where = blaming("--advertise", [&] { return HostPort::parse(*advertise); });
    if (where.port != 0) throw UsageError("--advertise takes no port; give that with --listen");
    host.network.advertise = where.host;
  }
  chooseAddress(listen, host);
  host.hardware.memory = memory;
  if (cpus) host.hardware.topology = coresOnly(*cpus);
  if (topology) {
    // This refuses a bad one before the pool hears of the host.
    pretendTopology(*topology);
    host.hardware.topology = home.root + "/topology.xml";
  }
  return host;
}

void makeHome(const Home& home, const HostConfig& host) {
  if (loadLayout(home))
    throw Error(home.root + " is the home of a local pool; set GANGWAY_HOME to another directory");
  makeDirectories(home.root, 0755);
  struct stat facts{};
  if (::stat(home.root.c_str(), &facts) != 0) throw systemError("cannot use " + home.root);
  if (!S_ISDIR(facts.st_mode) || facts.st_uid != ::geteuid() || (facts.st_mode & S_ISVTX) != 0)
    throw Error(home.root +
                " is not a directory of yours alone; run this as root, or set GANGWAY_HOME to a new one");
  // Only a pool of root's serves other users.
  const bool shared = ::geteuid() == 0;
  setMode(home.root, shared ? 0755 : 0700);
  // The second agent's unit starts only if its directory is there.
  const std::string users = host.is(Role::submit) ? host.submitAgent() : host.name;
  for (const std::string& directory :
       {home.agentDirectory(""), home.agentDirectory(host.name), home.agentDirectory(users)}) {
    makeDirectories(directory);
    setMode(directory, shared ? 0711 : 0700);
  }
  if (!shared || host.user.empty()) return;
  const ActingAs negotiator(findUnixUser(host.user));
  if (!Descriptor(::open((home.root + "/.").c_str(), O_PATH | O_CLOEXEC))) {
    throw Error(fmt::format("{} cannot enter {}; set GANGWAY_HOME to a directory that all users can reach",
                            host.user, home.root));
  }
}

std::string hostFileText(const Home& home, const HostConfig& host) {
  std::vector<std::string_view> roles;
  roles.reserve(host.roles.size());
  for (const Role role : host.roles) roles.push_back(roleName(role));
  std::string text =
      "# This host's own settings, which its daemons read when they start. The name and the roles are "
      "fixed.\n" +
      settingLine("name", host.name) + settingLine("roles", roles);
  if (!host.negotiators.empty()) text += settingLine("negotiators", host.negotiators);
  if (!host.user.empty()) text += settingLine("user", host.user);
  if (::access(home.hostConfig().c_str(), F_OK) == 0) {
    const std::string own = readFile(home.hostConfig(), maxConfigBytes);
    text += "\n" + own.substr(own.starts_with("\xef\xbb\xbf") ? 3 : 0) + "\n";
  }
  const NetworkConfig& network = host.network;
  text += tableText("network",
                    (network.listen.empty() ? "" : settingLine("listen", network.listen)) +
                        (network.port == defaultPort ? "" : settingLine("port", network.port)) +
                        (network.agentPort ? settingLine("agent_port", *network.agentPort) : "") +
                        (network.advertise.empty() ? "" : settingLine("advertise", network.advertise)));
  const HardwareConfig& hardware = host.hardware;
  text +=
      tableText("hardware", (hardware.topology.empty() ? "" : settingLine("topology", hardware.topology)) +
                                (hardware.memory ? settingLine("memory", hardware.memory->count) : ""));
  parseHostConfig(text, home.hostConfig() + " (with this command's settings added)");
  return text;
}

void savePublic(const std::string& path, const std::string& text) {
  replaceFile(path, text, 0644);
  setMode(path, 0644);
}

void handOver(const Home& home, const HostConfig& host) {
  if (host.user.empty() || ::geteuid() != 0) return;
  const UnixUser account = findUnixUser(host.user).value();
  for (const std::string& path : {home.authority(), home.negotiatorDirectory()}) {
    if (::lchown(path.c_str(), account.uid, account.gid) != 0)
      throw systemError(fmt::format("cannot give {} to {}", path, host.user));
  }
}

}  // namespace gangway::setup
