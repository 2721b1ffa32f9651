// gangway-pam [HOME]: the rule that pam_exec runs for sshd (docs/nodes.md). As an account rule it admits only
// root and users with a job on this node. As a session rule it puts its parent, the login, into that job.
#include <fmt/core.h>
#include <unistd.h>

#include <string>

#include "agents/logins/adoption.hpp"
#include "core/config/host_config.hpp"
#include "core/process/environment.hpp"
#include "core/process/unix_user.hpp"
#include "core/text/error.hpp"

namespace gangway::logins {
namespace {

// Throws Error to refuse.
void judge(const std::string& stage, const std::string& name, const Home& home) {
  if (stage != "account" && stage != "open_session") return;
  const auto user = findUnixUser(name);
  // Before anything that could fail, so that a broken set-up never locks the admin out.
  if (user && user->uid == 0) return;
  const std::string node = loadHostConfig(home).name;
  if (node.empty())
    throw Error(home.root + " is not the home of a host that has joined a pool; tell its admin");
  const auto job = user ? latestJobOf(user->uid, home, node) : std::nullopt;
  if (job && (stage == "account" || adopt(::getppid(), *job, home, node))) return;
  throw Error(fmt::format("{} has no job on {}, and so may not log in; start one with \"gangway shell\"",
                          name, node));
}

}  // namespace
}  // namespace gangway::logins

int main(int argc, char** argv) {
  using namespace gangway;
  const std::string stage = ownVariable("PAM_TYPE");
  if (stage.empty() || argc > 2) {
    fmt::print(stderr,
               "gangway-pam is run by pam_exec for sshd; docs/nodes.md has the lines for /etc/pam.d/sshd\n");
    return 2;
  }
  try {
    logins::judge(stage, ownVariable("PAM_USER"), Home{argc == 2 ? argv[1] : systemHome});
    return 0;
  } catch (const std::exception& failure) {
    fmt::print("gangway: {}\n", failure.what());
    return 1;
  }
}
