// gangway pool token: signs a join token. It needs the authority's file, and no daemon.
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "core/os/system.hpp"
#include "core/tls/authority.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/setup/new_host.hpp"
#include "launcher/setup/verbs.hpp"

namespace gangway::setup {

int token(CommandLine& line) {
  using namespace std::chrono_literals;
  std::optional<Duration> life;
  bool submitOnly = false;
  bool manager = false;
  line.option("--expires", life, "how long hosts can join with it (default 1d, at most 365d)");
  line.flag("--submit-only", submitOnly, "for submit hosts, which may speak for any user, instead of nodes");
  line.flag("--manager", manager, "for a further manager, which gets the authority's key");
  line.note("Run it on the manager. Any number of hosts can join with one token, so keep it secret.");
  line.example("gangway pool token --expires 1h > token", "for the nodes that join in the next hour");
  line.example("gangway pool token --submit-only > token", "for a login host");
  line.parse();
  if (submitOnly && manager) throw UsageError("--submit-only and --manager are different roles; give one");
  if (life && (*life <= 0s || *life > std::chrono::days(365)))
    throw UsageError("--expires: give a time above 0 and up to 365d");

  const Home home = homeToSetUp();
  if (!loadHostConfig(home).is(Role::negotiator)) {
    throw Error(fmt::format(
        "{} is not a manager's home; run this on the manager, after \"gangway pool init\"", home.root));
  }
  if (::access(home.authority().c_str(), R_OK) != 0 && errno == EACCES)
    throw Error("only root and the negotiator's user can make tokens; run this as one of them");
  const Role role = manager ? Role::negotiator : submitOnly ? Role::submit : Role::node;
  const Time now = currentTime();
  printLine(Authority::load(home.authority()).sign({role, now, now + life.value_or(24h)}).text());
  return 0;
}

}  // namespace gangway::setup
