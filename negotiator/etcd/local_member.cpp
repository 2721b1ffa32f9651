#include "negotiator/etcd/local_member.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/tls/authority.hpp"

namespace gangway::etcd {
namespace {

// etcd ends at a flag that it does not know, and its releases rename and drop them.
std::string helpOf(const std::string& program) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot make a pipe");
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  std::vector<std::string> words{program, "--help"};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_adddup2(&actions, writer.get(), fd);
  pid_t child = 0;
  const int failure =
      ::posix_spawn(&child, program.c_str(), &actions, nullptr, argvOf(words).data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("cannot run " + program);
  writer.close();
  std::string help;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = ::read(reader.get(), buffer.data(), buffer.size())) > 0;)
    help.append(buffer.data(), static_cast<std::size_t>(count));
  ::waitpid(child, nullptr, 0);
  return help;
}

}  // namespace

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
  const std::string help = helpOf(findEtcd().value());
  const auto knows = [&](const char* flag) { return help.find(flag) != std::string::npos; };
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
      knows("--experimental-peer-skip-client-san-verification")
          ? "--experimental-peer-skip-client-san-verification"
          : "--peer-skip-client-san-verification",
      // A member that comes back then disturbs no leader.
      "--pre-vote",
      // At the level "warn" it writes a line for every request.
      "--logger=zap",
      "--log-level=error",
  };
  // It keeps this many requests in memory, and ours can be large.
  if (knows("--snapshot-count")) words.emplace_back("--snapshot-count=10000");
  for (const std::string side : {"--", "--peer-"}) {
    words.insert(words.end(), {side + "cert-file=" + files.certificate, side + "key-file=" + files.key,
                               side + "trusted-ca-file=" + files.authority, side + "client-cert-auth"});
  }
  return words;
}

}  // namespace gangway::etcd
