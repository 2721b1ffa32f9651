#include "mpi/spawn/host_name.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

// A host whose name does not resolve breaks many programs, so the name changes only if this works.
bool resolveNodeNames(const GangPlan& plan) {
  const std::string path = plan.sessionDirectory + "/etc-hosts";
  try {
    std::string hosts = readFile("/etc/hosts") + "\n";
    for (std::size_t node = 0; node < plan.nodes.size(); ++node) {
      hosts += fmt::format("127.1.{}.{} {}\n", node / 250, node % 250 + 1, plan.nodes[node]);
    }
    replaceFile(path, hosts, 0644);
  } catch (const Error&) {
    return false;
  }
  // As a slave, this mount namespace passes nothing back to the machine's.
  return ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
         ::mount(path.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr) == 0;
}

}  // namespace

void pretendHostName(const GangPlan& plan) {
  if (::unshare(CLONE_NEWUTS | CLONE_NEWNS) != 0 || !resolveNodeNames(plan)) return;
  const std::string& name = plan.nodes.at(plan.self);
  std::ignore = ::sethostname(name.data(), name.size());
}

}  // namespace gangway::mpi
