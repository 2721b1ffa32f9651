// gangway pool token: signs a join token. It needs the authority's file, and no daemon.
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <utility>
#include <vector>

#include "core/os/system.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "core/tls/authority.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/setup/new_host.hpp"
#include "launcher/setup/verbs.hpp"

namespace gangway::setup {
namespace {

// As TokenTerms has them.
std::string tokenNames(const std::string& list) {
  std::vector<std::string> names = expandNodeList(lowerCase(list));
  for (const std::string& name : names) checkHostName(name);
  std::string folded = foldNodeList(std::move(names));
  if (folded.empty() || folded.size() > maxTokenNamesBytes) {
    throw UsageError(
        fmt::format("--name: give a list of 1 to {} characters, such as node[01-64], or make several tokens",
                    maxTokenNamesBytes));
  }
  return folded;
}

}  // namespace

int token(CommandLine& line) {
  using namespace std::chrono_literals;
  std::optional<Duration> life;
  bool submitOnly = false;
  bool manager = false;
  std::optional<std::string> names;
  line.option("--expires", life,
              "how long hosts can join with it (default 1d, at most 365d; with --name, both are 3650d)");
  line.option("--name", "HOSTS", names,
              "only for these hosts, which can also join again, each from the address that it had");
  line.flag("--submit-only", submitOnly, "for submit hosts, which may speak for any user, instead of nodes");
  line.flag("--manager", manager, "for a further manager, which gets the authority's key");
  line.note("Run it on the manager. Any number of hosts can join with one token, so keep it secret.");
  line.example("gangway pool token --expires 1h > token", "for the nodes that join in the next hour");
  line.example("gangway pool token --submit-only > token", "for a login host");
  line.example("gangway pool token --name node07 > token",
               "for a node that is diskless, or will be reimaged");
  line.parse();
  if (names && manager) throw UsageError("--name is for nodes and submit hosts; leave it out for a manager");
  const std::chrono::days longest(names ? 3650 : 365);
  if (submitOnly && manager) throw UsageError("--submit-only and --manager are different roles; give one");
  if (life && (*life <= 0s || *life > longest))
    throw UsageError(fmt::format("--expires: give a time above 0 and up to {}d", longest.count()));

  const Home home = homeToSetUp();
  if (!loadHostConfig(home).is(Role::negotiator)) {
    throw Error(fmt::format(
        "{} is not a manager's home; run this on the manager, after \"gangway pool init\"", home.root));
  }
  if (::access(home.authority().c_str(), R_OK) != 0 && errno == EACCES)
    throw Error("only root and the negotiator's user can make tokens; run this as one of them");
  const Role role = manager ? Role::negotiator : submitOnly ? Role::submit : Role::node;
  const Time now = currentTime();
  const TokenTerms terms{role, now, now + life.value_or(names ? Duration(longest) : 24h),
                         names ? tokenNames(*names) : ""};
  printLine(Authority::load(home.authority()).sign(terms).text());
  return 0;
}

}  // namespace gangway::setup
