// gangway admin: looking after a pool. Each verb is in the file admin_VERB.cpp.
#include <vector>

#include "launcher/commands/verbs.hpp"
#include "launcher/frame/program.hpp"

namespace gangway::verbs {

int backup(CommandLine& line);
int restore(CommandLine& line);
int adminCheck(CommandLine& line);
int adminHosts(CommandLine& line);
int adminRevoke(CommandLine& line);
int adminReload(CommandLine& line);

int admin(CommandLine& line) {
  const std::vector<Verb> adminVerbs{
      {"backup", "Save the queue, history, settings and authority to a file", backup, "Commands:"},
      {"restore", "Bring a backup back, here or on a new manager", restore},
      {"check", "Compare the queue with what the nodes really run", adminCheck},
      {"reload", "Take up changes to pool.toml, without disturbing jobs", adminReload},
      {"hosts", "List the hosts that have joined", adminHosts},
      {"revoke", "Cut hosts off from the pool", adminRevoke},
  };
  return dispatch(line.name(), "Looking after a pool. These are for its admin.", adminVerbs, line.words());
}

}  // namespace gangway::verbs
