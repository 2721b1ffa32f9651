// gangway admin: looking after a pool. Its verbs are in the files admin_*.cpp.
#include <vector>

#include "launcher/commands/verbs.hpp"
#include "launcher/frame/program.hpp"

namespace gangway::verbs {

int admin(CommandLine& line) {
  const std::vector<Verb> adminVerbs{
      {"backup", "Save the queue, history, settings and authority to a file", adminBackup, "Commands:"},
      {"restore", "Bring a backup back, here or on a new manager", adminRestore},
      {"check", "Compare the queue with what the nodes really run", adminCheck},
      {"reload", "Take up changes to pool.toml, without disturbing jobs", adminReload},
      {"bar", "Let a user start no more jobs, or list who is barred", adminBar},
      {"unbar", "Let a barred user start jobs again", adminUnbar},
      {"hosts", "List the hosts that have joined", adminHosts},
      {"revoke", "Cut hosts off from the pool", adminRevoke},
      {"replace-authority", "Give the pool a new certificate authority, while jobs run",
       adminReplaceAuthority},
  };
  return dispatch(line.name(), "Looking after a pool. These are for its admin.", adminVerbs, line.words());
}

}  // namespace gangway::verbs
