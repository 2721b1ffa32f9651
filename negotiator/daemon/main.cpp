// gangway-negotiator: keeps a pool's queue, and decides what runs where.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/readiness.hpp"
#include "core/os/system.hpp"
#include "core/process/unix_user.hpp"
#include "core/text/strings.hpp"
#include "negotiator/daemon/service.hpp"
#include "negotiator/server/agent_listener.hpp"
#include "negotiator/store/sqlite_store.hpp"

namespace gangway {
namespace {

constexpr const char* usage = R"(usage: gangway-negotiator [--home DIR] [--name NAME] [--ready-fd N]

Keeps a pool's queue, and decides what runs where. `gangway pool start` runs it for you.

  --home DIR     the pool's directory; by default $GANGWAY_HOME
  --name NAME    which one it is, in a local pool with failover
  --ready-fd N   writes "ready" there once agents can connect, or else why they cannot

SIGTERM stops it. Running jobs go on for as long as their lease.
SIGHUP makes it read pool.toml again.
)";

Home parseOptions(const std::vector<std::string>& words, Readiness& readiness) {
  std::optional<Home> home;
  std::string name = Home{}.negotiator;
  for (std::size_t at = 0; at < words.size(); at += 2) {
    const std::string value = at + 1 < words.size() ? words[at + 1] : "";
    if (words[at] == "--home" && value.starts_with('/')) {
      home = Home{value};
    } else if (words[at] == "--name" && std::ranges::count(LocalEtcd::negotiators, value) > 0) {
      name = value;
    } else if (words[at] == "--ready-fd" && parseInteger(value) > 0) {
      readiness.useDescriptor(static_cast<int>(*parseInteger(value)));
    } else {
      throw Error(
          fmt::format("cannot use \"{} {}\"; give an absolute --home, and see --help", words[at], value));
    }
  }
  return {home ? home->root : Home::fromEnvironment().root, name};
}

// Before any thread starts.
void leaveRoot(const Home& home, const HostConfig& host) {
  if (host.user.empty() || ::geteuid() != 0) return;
  const auto account = findUnixUser(host.user);
  if (!account)
    throw Error(fmt::format("{}: there is no user \"{}\"; add one, or correct the name", home.hostConfig(),
                            host.user));
  if (!becomeUser(*account)) throw systemError("cannot become " + host.user);
}

void serve(const Home& home, Readiness& readiness) {
  // Until a term handles it. The settings are about to be read anyway.
  std::signal(SIGHUP, SIG_IGN);
  const HostConfig host = loadHostConfig(home);
  checkManager(home, host);
  leaveRoot(home, host);
  makeDirectories(home.negotiatorDirectory());
  const Descriptor lock = takePidLock(home.negotiatorLock());
  openLog(home.negotiatorLog());
  raiseDescriptorLimit();
  // A file size limit then fails a commit, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  PoolConfig config = loadPoolConfig(home.config());

  SqliteStore store(home.store());
  store.database().keepLogFiles();
  Service service{home, host, config, readiness};
  if (host.etcd.endpoints.empty()) {
    serveAlone(service, store);
  } else {
    serveWithEtcd(service, store);
  }
  logInfo("stopped");
}

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && (words[0] == "--help" || words[0] == "-h")) {
    fmt::print("{}", gangway::usage);
    return 0;
  }
  gangway::Readiness readiness;
  try {
    gangway::serve(gangway::parseOptions(words, readiness), readiness);
    return 0;
  } catch (const std::exception& failure) {
    readiness.fail(failure.what());
    fmt::print(stderr, "gangway-negotiator: {}\n", failure.what());
    return 1;
  }
}
