// gangway-local-etcd: becomes one member of a local pool's etcd.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/readiness.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "negotiator/etcd/local_member.hpp"

namespace gangway {
namespace {

constexpr const char* usage = R"(usage: gangway-local-etcd --home DIR --name NAME --ready-fd N

Runs etcd as one member of a local pool's. `gangway pool start --ha` runs it for you.
)";

[[noreturn]] void becomeMember(const LocalEtcd& local, const std::string& name, Readiness& readiness) {
  const std::optional<std::string> program = etcd::findEtcd();
  if (!program) throw Error("there is no etcd on the PATH; install Debian's etcd-server");
  makeDirectories(local.memberDirectory(name));
  etcd::makeCertificates(local);
  // The lock outlives exec, and so marks etcd itself as running.
  const Descriptor lock = takePidLock(local.memberLock(name));
  if (::fcntl(lock.get(), F_SETFD, 0) != 0 || ::chdir(local.directory.c_str()) != 0) {
    throw systemError("cannot use " + local.directory);
  }
  // etcd does not replace one that a killed member has left.
  ::unlink(LocalEtcd::clientSocket(name).c_str());
  std::vector<std::string> words =
      etcd::memberCommand(local, name, {LocalEtcd::members.begin(), LocalEtcd::members.end()});
  const std::vector<char*> argv = argvOf(words);
  // etcd would take settings from these.
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("ETCD_")) environment.push_back(*entry);
  }
  environment.push_back(nullptr);
  readiness.ready();
  ::execve(program->c_str(), argv.data(), environment.data());
  throw systemError("cannot run " + *program);
}

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 6 || words[0] != "--home" || words[2] != "--name" || !words[3].starts_with("etcd") ||
      words[4] != "--ready-fd") {
    fmt::print("{}", gangway::usage);
    return words == std::vector<std::string>{"--help"} ? 0 : 2;
  }
  gangway::Readiness readiness;
  readiness.useDescriptor(static_cast<int>(gangway::parseInteger(words[5]).value_or(-1)));
  try {
    gangway::becomeMember(gangway::LocalEtcd(gangway::Home{words[1]}), words[3], readiness);
  } catch (const std::exception& failure) {
    readiness.fail(failure.what());
    fmt::print(stderr, "gangway-local-etcd: {}\n", failure.what());
    return 1;
  }
}
