#include "launcher/pool/local_pool.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "core/attributes/node.hpp"
#include "core/config/host_config.hpp"
#include "core/config/pool_config.hpp"
#include "core/config/unknown_nodes.hpp"
#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "core/topology/topology.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/pool/layout.hpp"
#include "launcher/pool/services.hpp"
#include "launcher/pool/systemd.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

constexpr Duration shutdownAllowance = 15s;
constexpr Duration reconnectLimit = 30s;

// Its mode is all that guards the pool's sockets.
void makePrivateHome(const Home& home) {
  makeDirectories(home.root);
  struct stat facts{};
  if (::stat(home.root.c_str(), &facts) != 0) throw systemError("cannot use " + home.root);
  if (!S_ISDIR(facts.st_mode) || facts.st_uid != ::geteuid()) {
    throw Error(home.root + " is not a directory of yours; set GANGWAY_HOME to a new directory");
  }
  if ((facts.st_mode & 077) == 0) return;
  // Closing /tmp, /var or someone's home to everybody else would break much else.
  const char* userHome = std::getenv("HOME");
  struct stat other{};
  const auto sameAs = [&](const std::string& path) {
    return ::stat(path.c_str(), &other) == 0 && other.st_dev == facts.st_dev && other.st_ino == facts.st_ino;
  };
  struct stat root{};
  const bool topLevel = ::stat("/", &root) == 0 && ::stat((home.root + "/..").c_str(), &other) == 0 &&
                        other.st_dev == root.st_dev && other.st_ino == root.st_ino;
  if ((facts.st_mode & S_ISVTX) != 0 || (userHome != nullptr && sameAs(userHome)) ||
      (topLevel && !loadLayout(home))) {
    throw Error(
        fmt::format("{0} is open to other users, and a pool's home must be private; set GANGWAY_HOME "
                    "to a new directory, such as {0}/gangway",
                    home.root));
  }
  if (::chmod(home.root.c_str(), 0700) != 0) throw systemError("cannot make " + home.root + " private");
}

// From the directories and not the layout, so that a damaged home can still be stopped.
std::vector<std::string> nodesEverStarted(const Home& home) {
  std::vector<std::string> names;
  DIR* directory = ::opendir(home.agentDirectory("").c_str());
  if (directory == nullptr) return names;
  while (const dirent* entry = ::readdir(directory)) {
    const std::string name = entry->d_name;
    if (!name.starts_with('.') && name != submitAgentName) names.push_back(name);
  }
  ::closedir(directory);
  return names;
}

std::vector<pid_t> holdersOf(const std::vector<std::string>& locks) {
  std::vector<pid_t> pids;
  for (const std::string& lock : locks) {
    if (const auto pid = pidLockHolder(lock)) pids.push_back(*pid);
  }
  return pids;
}

// The locks of a pool's processes, in the order in which they are stopped.
struct Locks {
  std::vector<std::string> agents;
  std::vector<std::string> keepers;
  std::vector<std::string> services;
  // Of the agents among the services.
  std::vector<std::string> lastKeepers;
  std::vector<Daemon> etcd;

  explicit Locks(const Home& home)
      : services{home.agentLock(submitAgentName)},
        lastKeepers{home.keeperLock(submitAgentName)},
        etcd(etcdMembersOf(home)) {
    for (const Daemon& negotiator : negotiatorsOf(home)) services.push_back(negotiator.lock);
    for (const std::string& name : nodesEverStarted(home)) {
      const bool servesUsers = name.ends_with(secondAgentSuffix);
      (servesUsers ? services : agents).push_back(home.agentLock(name));
      (servesUsers ? lastKeepers : keepers).push_back(home.keeperLock(name));
    }
  }

  bool anyHeld() const {
    return !holdersOf(services).empty() || !holdersOf(agents).empty() || !holdersOf(keepers).empty() ||
           !holdersOf(lastKeepers).empty() || !pidsOf(etcd).empty();
  }
};

// A keeper's parent outlives it by a moment, to kill what its jobs left. It holds this lock until it is done.
void awaitSweepers(const Home& home) {
  const Duration deadline = timeSinceBoot() + shutdownAllowance;
  std::vector<std::string> names = nodesEverStarted(home);
  names.emplace_back(submitAgentName);
  for (const std::string& name : names) {
    const Descriptor lock(
        ::open((home.agentDirectory(name) + "/sweeper.lock").c_str(), O_RDONLY | O_CLOEXEC));
    while (lock && ::flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && timeSinceBoot() < deadline) {
      std::this_thread::sleep_for(1ms);
    }
  }
}

void stopDaemons(const Home& home) {
  PoolConfig config;
  try {
    config = loadPoolConfig(home.config());
  } catch (const Error&) {
    // Ignored: a pool must be stoppable whatever has become of its configuration.
  }
  const Locks locks(home);
  // Its unit would start it again.
  if (const Daemon agent = agentOf(home, ""); belongsToSystemd(agent)) askSystemd("stop", agent);
  // The nodes go first, while the negotiator can still record what they interrupt.
  endProcesses(holdersOf(locks.agents), SIGUSR1, config.killGrace + shutdownAllowance);
  // Left only where an agent was dead.
  endProcesses(holdersOf(locks.keepers), SIGTERM, shutdownAllowance);
  endProcesses(holdersOf(locks.services), SIGTERM, shutdownAllowance);
  // After its agent, which would start another for the jobs that this interrupts.
  endProcesses(holdersOf(locks.lastKeepers), SIGTERM, shutdownAllowance);
  endEtcd(locks.etcd);
  awaitSweepers(home);
}

Layout withOptions(Layout layout, const PoolOptions& options) {
  if (options.nodes) layout.nodes = *options.nodes;
  if (options.memory) layout.memory = options.memory;
  if (options.cpus || options.topology) {
    layout.cpus = options.cpus;
    layout.topology = pretendTopology(options.cpus ? coresOnly(*options.cpus) : *options.topology);
  }
  return layout;
}

void refuseChange(const Home& home, const char* what) {
  throw Error(
      fmt::format("the pool in {} is running with {}; run \"gangway pool stop\" first, which keeps "
                  "the queue",
                  home.root, what));
}

void checkCompatible(const Home& home, const Layout& running, const Layout& wanted) {
  if (wanted.nodes < running.nodes) refuseChange(home, "more nodes");
  if (wanted.topology != running.topology || wanted.memory != running.memory)
    refuseChange(home, "other hardware");
}

// Agents that outlived a negotiator find the new one in their own time, and nothing tells us when.
void awaitRegistration(const Home& home, const std::vector<std::string>& names) {
  const Duration deadline = timeSinceBoot() + reconnectLimit;
  for (;;) {
    std::set<std::string> missing(names.begin(), names.end());
    try {
      for (const classad::Ad& node : listNodes(Client(home))) {
        if (node.get(node_attr::state).string() != "Absent") missing.erase(node_attr::machine.of(node));
      }
    } catch (const Error&) {
      // The leader may be changing.
      if (timeSinceBoot() > deadline) throw;
    }
    if (missing.empty()) return;
    if (timeSinceBoot() > deadline) {
      throw Error(fmt::format("{} runs but has not registered after {}; see {}", *missing.begin(),
                              formatDuration(reconnectLimit), home.agentLog(*missing.begin())));
    }
    std::this_thread::sleep_for(10ms);
  }
}

StartedPool startMissing(const Home& home, const Layout& layout, Lifetime lifetime) {
  const std::vector<std::string> names = layout.nodeNames();
  const auto options = nodeOptions(home, layout);
  std::vector<Daemon> agents{agentOf(home, submitAgentName, {"--submit-only"})};
  for (std::size_t node = 0; node < names.size(); ++node)
    agents.push_back(agentOf(home, names[node], options[node]));

  StartedPool result{.nodes = layout.nodes};
  // The first negotiator goes alone, since a new etcd gets the queue of whichever leads first.
  std::vector<std::vector<Daemon>> stages{etcdMembersOf(home)};
  for (const Daemon& negotiator : negotiatorsOf(home)) stages.push_back({negotiator});
  stages.push_back(agents);
  for (std::vector<Daemon>& daemons : stages) {
    result.running += std::erase_if(daemons, [](const Daemon& daemon) { return daemon.pid().has_value(); });
    startDaemons(daemons, lifetime);
    for (const Daemon& daemon : daemons) result.started.push_back(daemon.name);
  }
  if (result.running > 0) awaitRegistration(home, names);
  return result;
}

}  // namespace

Descriptor takeTurn(const Home& home) {
  Descriptor lock = openFile(home.root + "/pool.lock", O_RDWR | O_CREAT, 0600);
  while (::flock(lock.get(), LOCK_EX) != 0) {
    if (errno != EINTR) throw systemError("cannot lock " + home.root + "/pool.lock");
  }
  return lock;
}

Daemon agentOf(const Home& home, const std::string& name, const std::vector<std::string>& options) {
  Daemon agent{"agent",
               name,
               home.agentDirectory(name),
               home.agentLock(name),
               home.agentLog(name),
               SIGUSR1,
               {"gangway-agent", "--home", home.root, "--name", name}};
  agent.command.insert(agent.command.end(), options.begin(), options.end());
  return agent;
}

StartedPool startPool(const Home& home, const PoolOptions& options, Lifetime lifetime) {
  std::optional<std::string> config;
  if (options.configFile) {
    config = readFile(*options.configFile);
    // Under the name that the user knows it by.
    loadPoolConfig(*options.configFile);
  }
  makePrivateHome(home);
  const Descriptor turn = takeTurn(home);
  raiseDescriptorLimit();
  const std::optional<Layout> remembered = loadLayout(home);
  const Layout layout = withOptions(remembered.value_or(Layout{}), options);
  const bool wasRunning = Locks(home).anyHeld();
  if (wasRunning && remembered) checkCompatible(home, *remembered, layout);
  if (config && (::access(home.config().c_str(), F_OK) != 0 || readFile(home.config()) != *config)) {
    if (wasRunning) refuseChange(home, "another configuration");
    replaceFile(home.config(), *config);
  }
  if (!wasRunning) {
    const std::vector<std::string> names = layout.nodeNames();
    for (const std::string& warning :
         unknownNodeWarnings(loadPoolConfig(home.config()), {names.begin(), names.end()}))
      printWarning(warning);
  }
  const LocalEtcd etcd(home);
  const bool newEtcd = options.failover && !etcd.exists();
  if (newEtcd) {
    if (wasRunning) refuseChange(home, "one negotiator");
    makeDirectories(etcd.directory);
  }
  if (layout != remembered) saveLayout(home, layout);
  try {
    return startMissing(home, layout, lifetime);
  } catch (const Error&) {
    if (!wasRunning) stopDaemons(home);
    // A home in which etcd never got to run is not bound to it.
    if (newEtcd && ::access(etcd.config().certificate.c_str(), F_OK) != 0) removeTree(etcd.directory);
    throw;
  }
}

bool stopPool(const Home& home) {
  const auto exists = [](const std::string& path) { return ::access(path.c_str(), F_OK) == 0; };
  if (!exists(home.negotiatorDirectory()) && !exists(home.agentDirectory(""))) return false;
  const Descriptor turn = takeTurn(home);
  if (!Locks(home).anyHeld()) return false;
  raiseDescriptorLimit();
  stopDaemons(home);
  return true;
}

std::vector<Daemon> poolDaemons(const Home& home) {
  const std::optional<Layout> layout = loadLayout(home);
  if (!layout) throw noPoolError(home);
  std::vector<Daemon> daemons = negotiatorsOf(home);
  for (const std::string& name : layout->nodeNames()) daemons.push_back(agentOf(home, name));
  daemons.push_back(agentOf(home, submitAgentName));
  for (const Daemon& member : etcdMembersOf(home)) daemons.push_back(member);
  return daemons;
}

}  // namespace gangway
