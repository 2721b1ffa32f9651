// The store of negotiators with failover: the table [etcd] of host.toml (docs/reliability.md), or the
// members that a local pool runs for itself.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

struct EtcdConfig {
  // Each is "host:port" or a socket's path. Empty for a lone negotiator.
  std::vector<std::string> endpoints;
  // The common start of the pool's keys. It does not end in a slash.
  std::string prefix = "/gangway";
  // PEM files: who vouches for the members, and what this host shows them.
  std::string authority;
  std::string certificate;
  std::string key;
  // As the members are configured.
  MiB quota{2048};
  // Whether Gangway compacts and defragments the cluster. By default it does unless others keep keys there.
  std::optional<bool> compact;
};

class Setting;
// Throws Error.
void readEtcd(const Setting& table, EtcdConfig& etcd);

// The etcd of a local pool with failover. Its members listen on Unix sockets in its directory.
struct LocalEtcd {
  static constexpr std::array members{"etcd1", "etcd2", "etcd3"};
  static constexpr std::array negotiators{"negotiator", "negotiator2"};

  explicit LocalEtcd(const Home& home) : directory(home.root + "/etcd") {}

  // Whether the pool has failover.
  bool exists() const;
  EtcdConfig config() const;

  std::string memberDirectory(const std::string& name) const { return directory + "/" + name; }
  std::string memberLock(const std::string& name) const { return memberDirectory(name) + "/etcd.lock"; }
  // etcd names a socket's file like a TCP address, and checks certificates against its host.
  static std::string clientSocket(const std::string& name) { return "localhost:1" + name.substr(4); }
  static std::string peerSocket(const std::string& name) { return "localhost:2" + name.substr(4); }

  std::string directory;
};

}  // namespace gangway
