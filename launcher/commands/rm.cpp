// gangway rm: takes jobs out of the queue, ending those that run.
#include "launcher/commands/verbs.hpp"
#include "launcher/jobs/selecting.hpp"

namespace gangway::verbs {

int rm(CommandLine& line) {
  Change change{.action = "remove"};
  declareSelection(line, change.selection);
  line.option("--reason", "TEXT", change.reason, "recorded as RemoveReason");
  line.note("A running job gets its kill_sig, and SIGKILL if it is still there after the pool's kill_grace.");
  line.example("gangway rm 12 13.1", "a cluster, and one job of another");
  line.example("gangway rm --constraint 'JobStatus == 5'", "the jobs that are held");
  return runChange(line, change, "Removed");
}

}  // namespace gangway::verbs
