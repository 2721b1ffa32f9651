// A real etcd of one member, with TLS, on Unix sockets in a test's directory.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/starter.hpp"
#include "negotiator/etcd/etcd_store.hpp"
#include "negotiator/etcd/local_member.hpp"

namespace gangway {

// Until `done` gives true without throwing. Only a failing test runs out of time.
inline void eventually(const std::function<bool()>& done) {
  const Duration deadline = timeSinceBoot() + std::chrono::seconds(90);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    try {
      if (done()) return;
    } catch (const Error&) {
      if (timeSinceBoot() > deadline) throw;
    }
    if (timeSinceBoot() > deadline) throw Error("gave up waiting");
  }
}

class EtcdServer {
 public:
  explicit EtcdServer(const std::string& directory, const std::vector<std::string>& options = {}) {
    const LocalEtcd local(Home{directory});
    makeDirectories(local.memberDirectory("etcd1"));
    etcd::makeCertificates(local);
    config = local.config();
    config.endpoints.resize(1);
    std::vector<std::string> words = etcd::memberCommand(local, "etcd1", {"etcd1"});
    words.erase(words.begin());
    words.insert(words.end(), options.begin(), options.end());
    pid_ = starter_.start(
        {.executable = etcd::findEtcd().value(), .arguments = words, .directory = local.directory});
    eventually([this] { return etcd::Client(config, etcd::bulkTimeout).get({"none"}).empty(); });
  }
  EtcdServer(const EtcdServer&) = delete;
  ~EtcdServer() {
    signal(SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  void signal(int number) const { ::kill(pid_, number); }

  std::unique_ptr<etcd::Leadership> elect() const {
    std::unique_ptr<etcd::Leadership> won;
    eventually([&] { return (won = etcd::Leadership::campaign(config, "test")) != nullptr; });
    return won;
  }
  std::unique_ptr<etcd::EtcdStore> lead(SqliteStore& copy) const {
    return std::make_unique<etcd::EtcdStore>(config, elect(), copy, currentTime());
  }

  EtcdConfig config;

 private:
  Starter starter_;
  pid_t pid_ = 0;
};

}  // namespace gangway
