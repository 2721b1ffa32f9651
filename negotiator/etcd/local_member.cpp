#include "negotiator/etcd/local_member.hpp"

#include <unistd.h>

#include <cstdlib>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "core/tls/authority.hpp"

namespace gangway::etcd {

std::optional<std::string> findEtcd() {
  const char* path = std::getenv("PATH");
  for (const std::string& directory : split(path != nullptr ? path : "/usr/bin", ":")) {
    std::string program = directory + "/etcd";
    if (directory.starts_with('/') && ::access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

void makeCertificates(const LocalEtcd& local) {
  const EtcdConfig files = local.config();
  if (::access(files.certificate.c_str(), F_OK) == 0) return;
  const Authority authority = Authority::loadOrCreate(local.directory + "/authority.pem");
  const Key key = Key::generate();
  saveSecret(files.authority, authority.certificate().pem(), true);
  saveSecret(files.certificate, authority.issueForService("etcd", {"localhost"}, key).pem() + key.pem(),
             true);
}

std::vector<std::string> memberCommand(const LocalEtcd& local, const std::string& name,
                                       const std::vector<std::string>& members) {
  const EtcdConfig files = local.config();
  const std::string clients = "unixs://" + LocalEtcd::clientSocket(name);
  const std::string peers = "unixs://" + LocalEtcd::peerSocket(name);
  std::vector<std::string> cluster;
  cluster.reserve(members.size());
  for (const std::string& member : members)
    cluster.push_back(member + "=unixs://" + LocalEtcd::peerSocket(member));
  std::vector<std::string> words{
      "etcd",
      "--name=" + name,
      "--data-dir=" + local.memberDirectory(name) + "/data",
      "--listen-client-urls=" + clients,
      "--advertise-client-urls=" + clients,
      "--listen-peer-urls=" + peers,
      "--initial-advertise-peer-urls=" + peers,
      "--initial-cluster=" + join(cluster, ","),
      // A caller on a Unix socket has no address to compare with its certificate's.
      "--experimental-peer-skip-client-san-verification",
      // A member that comes back then disturbs no leader.
      "--pre-vote",
      // It keeps this many requests in memory, and ours can be large.
      "--snapshot-count=10000",
      // At the level "warn" it writes a line for every request.
      "--logger=zap",
      "--log-level=error",
  };
  for (const std::string side : {"--", "--peer-"}) {
    words.insert(words.end(), {side + "cert-file=" + files.certificate, side + "key-file=" + files.key,
                               side + "trusted-ca-file=" + files.authority, side + "client-cert-auth"});
  }
  return words;
}

}  // namespace gangway::etcd
