#include "launcher/pool/services.hpp"

#include <algorithm>
#include <csignal>

#include "core/config/etcd_config.hpp"
#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "launcher/pool/systemd.hpp"

namespace gangway {

std::vector<Daemon> negotiatorsOf(const Home& home) {
  std::vector<Daemon> daemons;
  for (const char* name : LocalEtcd::negotiators) {
    const Home own{home.root, name};
    daemons.push_back({"negotiator",
                       name,
                       own.negotiatorDirectory(),
                       own.negotiatorLock(),
                       own.negotiatorLog(),
                       SIGTERM,
                       {"gangway-negotiator", "--home", home.root}});
    if (!LocalEtcd(home).exists()) break;
    daemons.back().command.insert(daemons.back().command.end(), {"--name", name});
  }
  return daemons;
}

std::vector<Daemon> etcdMembersOf(const Home& home) {
  const LocalEtcd local(home);
  std::vector<Daemon> daemons;
  if (!local.exists()) return daemons;
  for (const char* name : LocalEtcd::members) {
    daemons.push_back({"etcd",
                       name,
                       local.memberDirectory(name),
                       local.memberLock(name),
                       local.memberDirectory(name) + "/console.log",
                       SIGTERM,
                       {"gangway-local-etcd", "--home", home.root, "--name", name}});
  }
  return daemons;
}

std::vector<pid_t> pidsOf(const std::vector<Daemon>& daemons) {
  std::vector<pid_t> pids;
  for (const Daemon& daemon : daemons) {
    if (const auto pid = daemon.pid()) pids.push_back(*pid);
  }
  return pids;
}

std::optional<std::string> leaderIn(const Home& home) {
  std::optional<std::string> leader;
  std::int64_t highest = -1;
  for (const Daemon& daemon : negotiatorsOf(home)) {
    const std::string lock = Home{home.root, daemon.name}.leaderLock();
    if (!pidLockHolder(lock)) continue;
    // One that is frozen does not know yet that it has been deposed.
    const std::int64_t epoch = parseInteger(trim(readFile(lock))).value_or(0);
    if (epoch > highest) leader = daemon.name;
    highest = std::max(highest, epoch);
  }
  return leader;
}

bool withoutNegotiators(const Home& home, const std::function<void()>& work) {
  constexpr Duration grace = std::chrono::seconds(15);
  std::vector<Daemon> negotiators = negotiatorsOf(home);
  std::erase_if(negotiators, [](const Daemon& daemon) { return !daemon.pid(); });
  std::vector<Daemon> members = etcdMembersOf(home);
  std::erase_if(members, [](const Daemon& daemon) { return daemon.pid().has_value(); });
  const auto putBack = [&] {
    if (negotiators.empty()) endEtcd(members);
    startDaemons(negotiators, Lifetime::independent);
  };
  startDaemons(members, Lifetime::independent);
  if (!negotiators.empty() && belongsToSystemd(negotiators.front())) askSystemd("stop", negotiators.front());
  endProcesses(pidsOf(negotiators), SIGTERM, grace);
  try {
    work();
  } catch (const Error&) {
    putBack();
    throw;
  }
  putBack();
  return !negotiators.empty();
}

void endEtcd(const std::vector<Daemon>& members) {
  // Its leader first tries to hand over, which takes long if the others are ending too. A kill loses nothing.
  endProcesses(pidsOf(members), SIGTERM, std::chrono::seconds(1));
}

}  // namespace gangway
